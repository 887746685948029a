-- A skipped row is a difference like any other, so a change at the target then costs one fresh copy.
CREATE TABLE t (id int PRIMARY KEY, v int);
INSERT INTO t VALUES (1, 1);
-- start: options => '{"on_error": "skip"}'
-- pg: SELECT cdc_bridge.stop_stream('s')
-- mysql: ALTER TABLE t ADD mine INT, ADD CHECK (v >= 0)
INSERT INTO t VALUES (2, -1), (3, 3);
-- pg: SELECT cdc_bridge.start_stream('s')
-- sync
-- holds in pg: SELECT count(*) = 2 FROM cdc_bridge.events WHERE kind = 'copy_started'
-- holds in pg: SELECT count(*) = 2 AND count(DISTINCT row_data) = 1 FROM cdc_bridge.rejected_rows
-- holds in mysql: SELECT group_concat(id ORDER BY id) = '1,3' FROM t
