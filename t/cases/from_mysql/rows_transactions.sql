-- Keys that move, rows without a key, savepoints around a table without transactions, and XA.
CREATE TABLE t (id int PRIMARY KEY, v int, UNIQUE (v));
CREATE TABLE keyless (a int, b text, f double);
CREATE TABLE plain (id int PRIMARY KEY) ENGINE = MyISAM;
INSERT INTO t VALUES (1, 1), (2, 2), (3, 3);
INSERT INTO keyless VALUES (1, 'a', 0.1), (1, 'a', 0.1), (1, 'A', 0.1), (NULL, NULL, NULL), (NULL, '', NULL);
INSERT INTO plain VALUES (1);
-- start
UPDATE t SET id = id + 1 ORDER BY id DESC;
DELETE FROM keyless WHERE a = 1 LIMIT 1;
UPDATE keyless SET a = 5 WHERE b IS NULL;
BEGIN;
INSERT INTO t VALUES (10, 10);
SAVEPOINT one;
INSERT INTO t VALUES (11, 11);
INSERT INTO plain VALUES (2);
SAVEPOINT two;
INSERT INTO t VALUES (12, 12);
ROLLBACK TO ONE;
INSERT INTO t VALUES (13, 13);
COMMIT;
XA START 'a'; INSERT INTO t VALUES (20, 20); XA END 'a'; XA PREPARE 'a'; XA COMMIT 'a';
XA START 'b'; INSERT INTO t VALUES (21, 21); XA END 'b'; XA PREPARE 'b'; XA ROLLBACK 'b';
XA START 'c'; INSERT INTO t VALUES (22, 22); XA END 'c'; XA COMMIT 'c' ONE PHASE;
-- copies: 3
