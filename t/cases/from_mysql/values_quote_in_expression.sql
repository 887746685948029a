CREATE TABLE a (id int PRIMARY KEY, s text DEFAULT ('it''s'), CHECK (s <> 'x''y'));
INSERT INTO a (id) VALUES (1); FLUSH TABLES;
-- start
