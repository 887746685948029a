-- Only the numbers of large objects are streamed, so the check and the stream name each such column.
CREATE EXTENSION lo; CREATE DOMAIN blob AS oid;
CREATE TABLE t (id int PRIMARY KEY, typed blob, listed lo[], managed oid, used oid, plain oid, later oid);
CREATE TRIGGER tidy BEFORE UPDATE OR DELETE ON t FOR EACH ROW EXECUTE FUNCTION lo_manage(managed);
INSERT INTO t (id, used, plain) VALUES (1, lo_from_bytea(0, 'contract'), 'pg_class'::regclass);
-- holds in pg: SELECT string_agg(split_part(message, '"', 2), ' ') = 'typed listed managed used' FROM cdc_bridge.check_stream('$URL') WHERE message LIKE '%large objects%'
-- start
INSERT INTO t (id, later) VALUES (2, lo_from_bytea(0, 'a')), (3, lo_from_bytea(0, 'b'));
ALTER TABLE t ADD added lo;
-- sync
-- pg: SELECT cdc_bridge.stop_stream('s')
-- pg: SELECT cdc_bridge.start_stream('s')
UPDATE t SET id = id + 10;
-- check
-- holds in pg: SELECT string_agg(detail->>'column_name', ' ' ORDER BY id) = 'typed listed managed used later added' FROM cdc_bridge.events WHERE kind = 'large_objects_found'
