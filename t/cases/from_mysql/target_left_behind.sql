-- A table that stayed behind when its source left the stream does not confuse the next of its name.
CREATE TABLE t (id int PRIMARY KEY, old int); INSERT INTO t VALUES (1, 1);
CREATE TABLE u (id int PRIMARY KEY, new int); INSERT INTO u VALUES (1, 2);
CREATE DATABASE other;
-- start
RENAME TABLE t TO other.t;
-- sync
-- holds in pg: SELECT old = 1 FROM shop.t
RENAME TABLE u TO t;
