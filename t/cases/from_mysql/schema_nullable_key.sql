-- A unique index no longer tells rows apart once a column of it may be NULL.
CREATE TABLE t (code varchar(9) NOT NULL, n int, UNIQUE (code));
INSERT INTO t VALUES ('a', 1);
-- start
ALTER TABLE t MODIFY code varchar(9) NULL;
INSERT INTO t VALUES (NULL, 2), (NULL, 3);
-- check
UPDATE t SET n = 4 WHERE n = 3;
