-- Types are altered while a transaction that has written values of them is still open.
CREATE TYPE e AS ENUM ('old'); CREATE DOMAIN d AS e; CREATE TYPE r AS RANGE (subtype = e);
CREATE TYPE pair AS (a int, b int); CREATE TYPE there AS ENUM ('here');
CREATE TABLE in_array (id int PRIMARY KEY, v d[]); CREATE TABLE in_range (id int PRIMARY KEY, v r);
CREATE TABLE in_record (id int PRIMARY KEY, v pair); CREATE TABLE and_back (id int PRIMARY KEY, v there);
CREATE TYPE grows AS ENUM ('a'); CREATE TABLE unharmed (id int PRIMARY KEY, v grows);
-- start
BEGIN;
INSERT INTO in_array VALUES (1, '{old}'); INSERT INTO in_range VALUES (1, '[old,old]');
INSERT INTO in_record VALUES (1, '(1,2)'); INSERT INTO unharmed VALUES (1, 'a');
PREPARE TRANSACTION 'first';
ALTER TYPE e RENAME VALUE 'old' TO 'new'; ALTER TYPE pair DROP ATTRIBUTE a; ALTER TYPE grows ADD VALUE 'b';
ALTER TYPE there RENAME VALUE 'here' TO 'away';
BEGIN; INSERT INTO and_back VALUES (1, 'away'); PREPARE TRANSACTION 'second';
ALTER TYPE there RENAME VALUE 'away' TO 'here';
-- check
COMMIT PREPARED 'first'; COMMIT PREPARED 'second';
-- check
-- holds in pg: SELECT count(*) = 1 FROM cdc_bridge.events WHERE kind = 'copy_started' AND events::text ~ 'unharmed'
-- The altering transaction has rows of its own, and the writer comes between those and its commit.
BEGIN; ALTER TYPE e RENAME VALUE 'new' TO 'newer'; INSERT INTO in_array VALUES (2, '{newer}');
PREPARE TRANSACTION 'alterer';
BEGIN; INSERT INTO in_array VALUES (3, '{new}'); PREPARE TRANSACTION 'writer';
COMMIT PREPARED 'alterer';
-- check
COMMIT PREPARED 'writer';
