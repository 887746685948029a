-- A cascade also changes the columns that are generated from the foreign key's.
CREATE TABLE parent (id int PRIMARY KEY);
CREATE TABLE child (id int PRIMARY KEY, p int, next int AS (p + 1) VIRTUAL, FOREIGN KEY (p) REFERENCES parent (id) ON DELETE SET NULL);
CREATE TABLE unrelated (id int PRIMARY KEY, p int, next int AS (id + 1) VIRTUAL, FOREIGN KEY (p) REFERENCES parent (id) ON DELETE SET NULL);
INSERT INTO parent VALUES (1), (2);
INSERT INTO child (id, p) VALUES (1, 1), (2, 2);
INSERT INTO unrelated (id, p) VALUES (1, 1), (2, 2);
-- start
DELETE FROM parent WHERE id = 1;
-- copies: 4
