-- A table that is empty because its rows were skipped has lost nothing.
CREATE TABLE t (id int PRIMARY KEY, b int);
-- mysql: CREATE TABLE t (id int PRIMARY KEY, b int, CHECK (b > 0))
-- start: options => '{"on_error": "skip"}'
INSERT INTO t VALUES (1, -1);
-- sync
-- pg: SELECT cdc_bridge.stop_stream('s'), cdc_bridge.start_stream('s')
INSERT INTO t VALUES (2, 1);
-- sync
BEGIN; DELETE FROM t; INSERT INTO t VALUES (3, -1); COMMIT;
-- sync
-- pg: SELECT cdc_bridge.stop_stream('s'), cdc_bridge.start_stream('s')
DELETE FROM t;
-- copies: 1
