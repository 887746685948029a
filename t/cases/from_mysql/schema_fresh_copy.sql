-- What MySQL computes by itself comes by a fresh copy.
CREATE TABLE t (id int PRIMARY KEY, a decimal(5,2), b int);
CREATE TABLE ranged (id int PRIMARY KEY) PARTITION BY RANGE (id) (PARTITION low VALUES LESS THAN (10), PARTITION high VALUES LESS THAN (20));
CREATE TABLE listed (id int PRIMARY KEY) PARTITION BY LIST (id) (PARTITION p VALUES IN (1, 2));
INSERT INTO listed VALUES (1), (2);
INSERT INTO t VALUES (1, 1.25, 7), (2, 2.75, 8);
INSERT INTO ranged VALUES (1), (11);
-- start
ALTER TABLE t MODIFY a decimal(5,1), ADD at datetime DEFAULT CURRENT_TIMESTAMP;
ALTER TABLE ranged DROP PARTITION low;
ALTER TABLE listed REORGANIZE PARTITION p INTO (PARTITION p VALUES IN (1));
CREATE TABLE made AS SELECT * FROM t;
-- check
ALTER TABLE t DROP PRIMARY KEY, ADD PRIMARY KEY (b), DROP a, ADD twice int AS (id * 2);
INSERT INTO t (id, b) VALUES (1, 9);
RENAME TABLE made TO spare, ranged TO made, spare TO ranged;
-- check
SET sql_log_bin = 0; ALTER TABLE t ADD unlogged int DEFAULT 3; SET sql_log_bin = 1;
INSERT INTO t (id, b) VALUES (5, 10);
