-- Rules go with a table and a column through renames, and cost no copy.
CREATE TABLE t (id int PRIMARY KEY, a int, b int); INSERT INTO t VALUES (1, 2, 3);
-- create: tables => '{x*}', start => false
-- pg: SELECT cdc_bridge.add_table('s', 't', target => 'kept'); SELECT cdc_bridge.set_column('s', 't', 'b', 'bee', 'numeric'); SELECT cdc_bridge.start_stream('s')
-- sync
RENAME TABLE t TO u; ALTER TABLE u CHANGE a c int, CHANGE b d int; INSERT INTO u VALUES (4, 5, 6);
-- sync
-- pg: SELECT cdc_bridge.stop_stream('s'); SELECT cdc_bridge.start_stream('s')
-- sync
-- holds in pg: SELECT sum(c) = 7 AND sum(bee) = 9 AND pg_typeof(min(bee)) = 'numeric'::regtype FROM shop.kept
-- holds in pg: SELECT count(*) = 1 FROM cdc_bridge.events WHERE kind = 'copy_started'
