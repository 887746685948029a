-- A child refers to the parent that its collation takes for equal, whatever the bytes.
CREATE TABLE word (id varchar(9) PRIMARY KEY) CHARSET utf8mb4 COLLATE utf8mb4_general_ci;
CREATE TABLE mention (id int PRIMARY KEY, word varchar(9), FOREIGN KEY (word) REFERENCES word (id) ON DELETE CASCADE ON UPDATE CASCADE)
  CHARSET utf8mb4 COLLATE utf8mb4_general_ci;
INSERT INTO word VALUES ('cafe'), ('ärger'), ('été'), ('plain');
INSERT INTO mention VALUES (1, 'cafe'), (2, 'café'), (3, 'Ärger'), (4, 'ete'), (5, 'été'), (6, 'plain');
-- start
DELETE FROM word WHERE id = 'cafe';
-- check
UPDATE word SET id = 'zorn' WHERE id = 'ärger';
-- check
DELETE FROM word WHERE id = 'été';
