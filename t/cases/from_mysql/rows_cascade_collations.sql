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
-- check
CREATE TABLE letter (id char(1) PRIMARY KEY) COLLATE utf8mb4_turkish_ci;
CREATE TABLE sound (id int PRIMARY KEY, letter char(1), FOREIGN KEY (letter) REFERENCES letter (id) ON DELETE CASCADE) COLLATE utf8mb4_turkish_ci;
INSERT INTO letter VALUES ('i'), ('I');
INSERT INTO sound VALUES (1, 'i'), (2, 'I');
-- check
DELETE FROM letter WHERE id = 'i';
-- check
CREATE TABLE path (id varchar(700) PRIMARY KEY) CHARSET utf8mb4 COLLATE utf8mb4_general_ci;
CREATE TABLE visit (id int PRIMARY KEY, path varchar(700), FOREIGN KEY (path) REFERENCES path (id) ON DELETE CASCADE)
  CHARSET utf8mb4 COLLATE utf8mb4_general_ci;
INSERT INTO path VALUES ('cafe');
INSERT INTO visit VALUES (1, 'café');
-- check
DELETE FROM path;
