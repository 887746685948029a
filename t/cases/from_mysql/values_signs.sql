-- A table map lists signs by position, and MySQL before 8.0.22 leaves YEAR out of that list.
CREATE TABLE t (id int PRIMARY KEY, y year, a tinyint unsigned, b tinyint, c bit(3), d smallint zerofill, e bigint,
    z year, f decimal(4,1) unsigned, g float, h mediumint unsigned);
CREATE TABLE ninth (id int PRIMARY KEY, a int, b int, c int, d int, e int, f int, y year, g tinyint unsigned);
CREATE TABLE choices (id int PRIMARY KEY, p point, j json, a varchar(9) CHARSET latin1, e enum('é') CHARSET utf8mb4,
    b text CHARSET utf8mb4, c blob, d char(2) CHARSET cp1250);
-- start
INSERT INTO t VALUES (1, 2024, 200, -56, 5, 65535, -1, 1901, 1.5, -1.5, 16777215);
INSERT INTO ninth VALUES (1, -1, -1, -1, -1, -1, -1, 2155, 200);
INSERT INTO choices VALUES (1, NULL, NULL, 'é', 'é', 'é', 'é', 'ř');
-- copies: 3
-- A sign that changed outside the binlog shows in the map.
SET sql_log_bin = 0; ALTER TABLE ninth MODIFY id int unsigned; SET sql_log_bin = 1;
INSERT INTO ninth (id) VALUES (4000000000);
-- copies: 4
