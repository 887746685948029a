-- MySQL parses a table's expressions again in the sql_mode of the session that opens the table.
CREATE TABLE a (id int PRIMARY KEY, "s\'" text, b bytea); INSERT INTO a VALUES (1, '\', '\x5c275c');
-- mysql: CREATE TABLE a (id int PRIMARY KEY, `s\'` LONGTEXT DEFAULT ('it''s'), b BLOB, own TEXT DEFAULT ('a\\b'))
-- mysql: FLUSH TABLES
-- start
-- mysql: FLUSH TABLES
INSERT INTO a VALUES (2, '\'', `\n" \', '\x5c'), (3, '\\', '\xe25c');
-- check
-- holds in mysql: SELECT count(*) = 3 FROM a WHERE own = 'a\\b'
