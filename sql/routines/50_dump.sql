
-- Writes the definitions into a dump, and restores them as drafts.  See table dumped_streams.

-- Tables and columns go by name, since a restore numbers them anew.
CREATE OR REPLACE FUNCTION dump_streams() RETURNS SETOF dumped_streams
STABLE SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
BEGIN
    IF NOT has_table_privilege('cdc_bridge.streams', 'SELECT') THEN
        RETURN;
    END IF;
    RETURN QUERY
    SELECT s.name, to_jsonb(s) || jsonb_build_object(
        'table_rules', ARRAY(
            SELECT r FROM cdc_bridge.table_rules r JOIN pg_class c ON c.oid = r.relid
            WHERE r.stream = s.name AND r.dropped_lsn IS NULL),
        'column_rules', ARRAY(
            SELECT to_jsonb(r) || jsonb_build_object('column_name', a.attname)
            FROM cdc_bridge.column_rules r
            JOIN pg_attribute a ON (a.attrelid, a.attnum) = (r.relid, r.attnum) AND NOT a.attisdropped
            WHERE r.stream = s.name AND r.dropped_lsn IS NULL),
        'binlog_table_rules', ARRAY(
            SELECT r FROM cdc_bridge.binlog_table_rules r WHERE r.stream = s.name),
        'binlog_column_rules', ARRAY(
            SELECT r FROM cdc_bridge.binlog_column_rules r WHERE r.stream = s.name),
        'withholdings', ARRAY(
            SELECT to_jsonb(w) || jsonb_build_object('relation', CASE s.direction WHEN 'to_mysql'
                       THEN substring(w.key FROM '^table ([0-9]+)$')::oid::regclass END)
            FROM cdc_bridge.withholdings w
            WHERE w.stream = s.name AND w.key !~ '^(attribute|partition) '))
    FROM cdc_bridge.streams s;
END
$$;
COMMENT ON FUNCTION dump_streams IS 'Internal: the definitions, if the caller may read them.';

-- The original may still be running, even in this cluster.  With an id and a slot name of its own,
-- a restored stream can touch neither that one's slot nor its bookkeeping at the target.
CREATE OR REPLACE FUNCTION restore_as_draft() RETURNS trigger
SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
DECLARE
    s cdc_bridge.streams := jsonb_populate_record(NULL::cdc_bridge.streams, NEW.definition);
BEGIN
    s.origin_id := CASE s.wanted WHEN 'draft' THEN s.origin_id ELSE s.id END;
    s.id := left(encode(sha256(uuid_send(gen_random_uuid())), 'hex'), 16);
    s.slot_name := cdc_bridge.slot_name_for(s.name, s.id);
    s.wanted := CASE s.wanted WHEN 'cut_over' THEN 'cut_over' ELSE 'draft' END;
    s.generation := 1;
    INSERT INTO cdc_bridge.streams SELECT s.*;

    INSERT INTO cdc_bridge.table_rules
    SELECT (jsonb_populate_record(NULL::cdc_bridge.table_rules, r)).*
    FROM jsonb_array_elements(NEW.definition->'table_rules') r
    WHERE to_regclass(r->>'relid') IS NOT NULL;
    INSERT INTO cdc_bridge.column_rules
    SELECT (jsonb_populate_record(NULL::cdc_bridge.column_rules,
                                  r || jsonb_build_object('attnum', a.attnum))).*
    FROM jsonb_array_elements(NEW.definition->'column_rules') r
    JOIN pg_attribute a ON a.attrelid = to_regclass(r->>'relid') AND a.attname = r->>'column_name';
    INSERT INTO cdc_bridge.binlog_table_rules
    SELECT * FROM jsonb_populate_recordset(NULL::cdc_bridge.binlog_table_rules,
                                           NEW.definition->'binlog_table_rules');
    INSERT INTO cdc_bridge.binlog_column_rules
    SELECT * FROM jsonb_populate_recordset(NULL::cdc_bridge.binlog_column_rules,
                                           NEW.definition->'binlog_column_rules');
    INSERT INTO cdc_bridge.withholdings
    SELECT (jsonb_populate_record(NULL::cdc_bridge.withholdings, w || jsonb_build_object('key', key))).*
    FROM jsonb_array_elements(NEW.definition->'withholdings') w,
         LATERAL (SELECT CASE WHEN w->>'relation' IS NULL THEN w->>'key'
                              WHEN w->>'relation' !~ '^[0-9]'
                                  THEN 'table ' || to_regclass(w->>'relation')::oid END) k (key)
    WHERE key IS NOT NULL;
    RETURN NULL;
END
$$;
COMMENT ON FUNCTION restore_as_draft IS 'Internal: makes a stream from a dump a new draft, without the rules of tables that the dump left out.';

CREATE OR REPLACE TRIGGER restore_as_draft BEFORE INSERT ON dumped_streams
FOR EACH ROW EXECUTE FUNCTION restore_as_draft();
ALTER TABLE dumped_streams ENABLE ALWAYS TRIGGER restore_as_draft;

CREATE OR REPLACE FUNCTION slot_name_for(name text, id text) RETURNS text
LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'cdc_bridge_slot_name_for';
COMMENT ON FUNCTION slot_name_for IS 'Internal: the name of a stream''s slot.';
