-- Common changes need no fresh copy, however many of them the stream is behind.
CREATE TABLE t (id int PRIMARY KEY, a int, b varchar(5), c int, e enum('x', 'y'));
CREATE TABLE p (id int PRIMARY KEY);
CREATE TABLE gone (id int PRIMARY KEY);
INSERT INTO t VALUES (1, 1, 'one', 1, 'y');
INSERT INTO p VALUES (1), (2);
INSERT INTO gone VALUES (1);
-- start
ALTER TABLE t ADD d decimal(5,2) NOT NULL DEFAULT 1.5 FIRST, ADD s varchar(9) DEFAULT 'it''s', ADD n int NOT NULL;
INSERT INTO t (id, a, n) VALUES (2, 2, 2);
ALTER TABLE t DROP c, MODIFY a bigint, CHANGE b b2 varchar(50), ADD INDEX (n);
ALTER TABLE t RENAME COLUMN s TO s2, MODIFY e enum('x', 'y', 'z'), ADD p int DEFAULT 1;
INSERT INTO t (id, a, b2, e, n, p) VALUES (3, 1e12, 'longer than five', 'z', 3, 2);
ALTER TABLE t ADD CONSTRAINT to_p FOREIGN KEY (p) REFERENCES p (id) ON DELETE CASCADE;
RENAME TABLE p TO parent;
ALTER TABLE parent RENAME COLUMN id TO parent_id;
DELETE FROM parent WHERE parent_id = 2;
ALTER TABLE t DROP FOREIGN KEY to_p;
DELETE FROM parent;
TRUNCATE gone;
-- check
DROP TABLE gone;
-- copies: 3
