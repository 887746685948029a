-- PostgreSQL 18 allows a NULL in a replica identity whose NOT NULL is NOT VALID.
-- only: postgres 18
CREATE TABLE t (id int); INSERT INTO t VALUES (NULL); ALTER TABLE t ADD NOT NULL id NOT VALID;
CREATE UNIQUE INDEX i ON t (id); ALTER TABLE t REPLICA IDENTITY USING INDEX i;
-- holds in pg: SELECT count(*) = 1 FROM cdc_bridge.check_stream('$URL') WHERE severity = 'error' AND message ~ 'NOT VALID'
UPDATE t SET id = 1; ALTER TABLE t ALTER id SET NOT NULL;
-- start
