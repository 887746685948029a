CREATE TABLE t (id int PRIMARY KEY, p numeric(10,4)); INSERT INTO t VALUES (1, 1.2345);
CREATE TABLE emptied (id int PRIMARY KEY); INSERT INTO emptied VALUES (1);
-- start
-- mysql: DELETE FROM emptied
-- pg: SELECT count(*) FROM cdc_bridge.cutover('s', dry_run => true)
-- holds in pg: SELECT count(*) = 1 FROM cdc_bridge.events WHERE kind = 'copy_required'
-- mysql: ALTER TABLE t MODIFY p DECIMAL(10,1)
-- pg: SELECT count(*) FROM cdc_bridge.cutover('s')
-- holds in mysql: SELECT p = 1.2345 AND EXISTS (SELECT 1 FROM emptied) FROM t
