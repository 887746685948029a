-- Names, strings and comments in a definition neither hide a foreign key nor pass for one.
CREATE TABLE `p``)` (id int PRIMARY KEY);
CREATE TABLE c (id int PRIMARY KEY COMMENT 'it''s ), \\', `p, (` int COMMENT ' GENERATED ALWAYS AS (', note varchar(20) DEFAULT '\\'')/*', marked varchar(30) AS (concat(note, '"', '`)')) STORED, CONSTRAINT `a``b` FOREIGN KEY (`p, (`) REFERENCES `p``)` (id) ON DELETE CASCADE ON UPDATE CASCADE, CHECK (note <> 'x)')) COMMENT ', CONSTRAINT `x` FOREIGN KEY (`id`) REFERENCES `p``)` (`id`) ON DELETE CASCADE';
INSERT INTO `p``)` VALUES (1), (2), (3);
INSERT INTO c (id, `p, (`) VALUES (1, 3), (2, 2), (3, 1);
-- start
DELETE FROM `p``)` WHERE id = 1;
UPDATE `p``)` SET id = 20 WHERE id = 2;
