
-- Writes the definitions into a dump, and restores them as drafts.  See table dumped_streams.

-- A backup role that was granted the tables of an earlier release lacks the newer ones.  A grant made
-- by the upgrade would not be dumped, and pg_dump refuses to read through a view.
CREATE OR REPLACE FUNCTION dump_withholdings() RETURNS jsonb
STABLE LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_bridge_dump_withholdings';
COMMENT ON FUNCTION dump_withholdings IS 'Internal: the withholdings, if the caller may read the streams.';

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
            SELECT r FROM cdc_bridge.table_rules r LEFT JOIN pg_class c ON c.oid = r.relid
            WHERE r.stream = s.name AND r.dropped_lsn IS NULL AND (r.relid IS NULL OR c.oid IS NOT NULL)),
        'column_rules', ARRAY(
            SELECT to_jsonb(r) || jsonb_build_object('column_name', coalesce(a.attname::text, r.column_id))
            FROM cdc_bridge.column_rules r LEFT JOIN pg_attribute a
                ON (a.attrelid, a.attnum::text) = (r.relid, r.column_id) AND NOT a.attisdropped
            WHERE r.stream = s.name AND r.dropped_lsn IS NULL AND (r.relid IS NULL OR a.attnum > 0)),
        'withholdings', ARRAY(
            SELECT to_jsonb(w) || jsonb_build_object('relation', CASE s.direction WHEN 'to_mysql'
                       THEN substring(w.key FROM '^table ([0-9]+)$')::oid::regclass END)
            FROM jsonb_populate_recordset(NULL::cdc_bridge.withholdings, cdc_bridge.dump_withholdings()) w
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

    -- A dump of 0.1.0 has the rules for MySQL's tables apart, under table_name.
    INSERT INTO cdc_bridge.table_rules
    SELECT (jsonb_populate_record(NULL::cdc_bridge.table_rules, r || jsonb_build_object(
               'table_id', coalesce(relid::text, r->>'table_id', r->>'table_name')))).*
    FROM jsonb_path_query(NEW.definition, '$.keyvalue() ? (@.key like_regex "table_rules").value[*]') r,
         CAST(to_regclass(r->>'relid') AS oid) relid
    WHERE r->>'relid' IS NULL OR relid IS NOT NULL;
    INSERT INTO cdc_bridge.column_rules
    SELECT (jsonb_populate_record(NULL::cdc_bridge.column_rules, r || jsonb_build_object(
               'table_id', coalesce(a.attrelid::text, r->>'table_id', r->>'table_name'),
               'column_id', coalesce(a.attnum::text, r->>'column_name')))).*
    FROM jsonb_path_query(NEW.definition, '$.keyvalue() ? (@.key like_regex "column_rules").value[*]') r
    LEFT JOIN pg_attribute a ON a.attrelid = to_regclass(r->>'relid') AND a.attname = r->>'column_name'
    WHERE r->>'relid' IS NULL OR a.attnum > 0;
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
