-- A table that stayed behind when its source left the stream does not confuse the next of its name.
CREATE TABLE t (id int PRIMARY KEY, old int); INSERT INTO t VALUES (1, 1);
CREATE TABLE u (id int PRIMARY KEY, new int); INSERT INTO u VALUES (1, 2);
CREATE DATABASE other;
-- start
RENAME TABLE t TO other.t;
-- sync
-- holds in pg: SELECT old = 1 FROM shop.t
RENAME TABLE u TO t;
-- check
-- A resync passes over a drop, which takes no view along unasked.
-- pg: CREATE VIEW v AS TABLE shop.t; SELECT cdc_bridge.stop_stream('s')
DROP TABLE t; CREATE TABLE w (id int);
-- pg: SELECT cdc_bridge.resync('s'); SELECT cdc_bridge.start_stream('s')
-- fails: depend remove_table
-- pg: DROP VIEW v; SELECT cdc_bridge.start_stream('s')
