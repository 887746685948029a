-- Cascades through several tables, into a table's own rows, and not where the checks were off.
CREATE TABLE a (id int PRIMARY KEY);
CREATE TABLE b (a int, n int, PRIMARY KEY (a, n), FOREIGN KEY (a) REFERENCES a (id) ON DELETE CASCADE ON UPDATE CASCADE);
CREATE TABLE c (id int PRIMARY KEY, a int, n int, FOREIGN KEY (a, n) REFERENCES b (a, n) ON DELETE SET NULL ON UPDATE CASCADE);
CREATE TABLE keyless (a int, FOREIGN KEY (a) REFERENCES a (id) ON DELETE CASCADE ON UPDATE SET NULL);
CREATE TABLE tree (id int PRIMARY KEY, up int, FOREIGN KEY (up) REFERENCES tree (id) ON DELETE CASCADE);
CREATE TABLE code (id varchar(9) PRIMARY KEY);
CREATE TABLE coded (id int PRIMARY KEY, code varchar(9), FOREIGN KEY (code) REFERENCES code (id) ON DELETE CASCADE ON UPDATE CASCADE);
INSERT INTO a VALUES (1), (2), (3), (4);
INSERT INTO b VALUES (1, 1), (1, 2), (2, 1), (3, 1), (4, 1);
INSERT INTO c VALUES (1, 1, 1), (2, 1, 2), (3, 2, 1), (4, 3, 1), (5, 4, 1);
INSERT INTO keyless VALUES (1), (1), (2), (3);
INSERT INTO tree VALUES (1, NULL), (2, 1), (3, 2), (4, 3), (5, NULL);
INSERT INTO code VALUES ('abc'), ('def'), ('ghi');
INSERT INTO coded VALUES (1, 'abc'), (2, 'ABC '), (3, 'Def'), (4, 'ghi');
-- start
BEGIN;
INSERT INTO c VALUES (6, 1, 1);
DELETE FROM a WHERE id = 1;
UPDATE a SET id = 1 WHERE id = 2;
INSERT INTO c VALUES (7, 1, 1);
DELETE FROM tree WHERE id = 2;
DELETE FROM code WHERE id = 'abc';
UPDATE code SET id = 'xyz' WHERE id = 'def';
COMMIT;
REPLACE INTO a VALUES (4);
SET foreign_key_checks = 0;
DELETE FROM a WHERE id = 3;
DELETE FROM tree WHERE id = 1;
-- copies: 7
-- Only MySQL knows which letters beyond ASCII are the same.
INSERT INTO code VALUES ('e'), ('Ä');
INSERT INTO coded VALUES (5, 'é'), (6, 'ä');
DELETE FROM code WHERE id = 'e';
-- copies: 8
DELETE FROM code WHERE id = 'ä';
-- copies: 9
