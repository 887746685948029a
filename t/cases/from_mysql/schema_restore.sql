-- The database is dropped and loaded anew, as from a dump.
CREATE TABLE t (id int PRIMARY KEY, n int);
INSERT INTO t VALUES (1, 1);
-- start
CREATE TEMPORARY TABLE t (other int);
ALTER TABLE t ADD more int;
TRUNCATE t;
DROP TABLE t;
-- check
DROP DATABASE shop;
CREATE DATABASE shop;
USE shop;
DROP TABLE IF EXISTS t;
CREATE TABLE t (id int PRIMARY KEY, name text);
LOCK TABLES t WRITE;
/*!40000 ALTER TABLE t DISABLE KEYS */;
INSERT INTO t VALUES (2, 'two');
/*!40000 ALTER TABLE t ENABLE KEYS */;
UNLOCK TABLES;
