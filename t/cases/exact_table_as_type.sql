-- A table that is not streamed is the type of a column, and is altered.
CREATE UNLOGGED TABLE address (street text); CREATE TYPE pair AS (a int);
CREATE TABLE t (id int PRIMARY KEY, v address); CREATE TABLE u (id int PRIMARY KEY, v address[]);
CREATE TABLE w (id int PRIMARY KEY, v pair);
INSERT INTO t VALUES (1, '(high)'); INSERT INTO u VALUES (1, '{(low)}');
-- start
ALTER TABLE address ADD town text;
-- check
ALTER TABLE address RENAME street TO road;
-- check
-- The attribute exists only within the transaction.
INSERT INTO w VALUES (0, '(0)');
BEGIN; ALTER TYPE pair ADD ATTRIBUTE b int; INSERT INTO w VALUES (1, '(1,2)');
ALTER TYPE pair DROP ATTRIBUTE b; COMMIT;
