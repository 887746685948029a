
-- Dumps hold the definitions, but no password, no position and no rule of a table that is gone.

SELECT pg_catalog.pg_extension_config_dump('streams', '');
SELECT pg_catalog.pg_extension_config_dump('table_rules', $$
    WHERE dropped_lsn IS NULL AND EXISTS (SELECT FROM pg_catalog.pg_class c WHERE c.oid = relid)$$);
SELECT pg_catalog.pg_extension_config_dump('column_rules', $$
    WHERE dropped_lsn IS NULL AND (relid, attnum, column_name) IN (
        SELECT a.attrelid, a.attnum, a.attname FROM pg_catalog.pg_attribute a)$$);

-- The original may still be running, even in this cluster.  With an id and a slot name of its own,
-- a restored stream can touch neither that one's slot nor its bookkeeping at the target.
CREATE FUNCTION restore_as_draft() RETURNS trigger
SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
DECLARE
    id text := left(encode(sha256(uuid_send(gen_random_uuid())), 'hex'), 16);
BEGIN
    NEW.slot_name := cdc_bridge.slot_name_for(NEW.name, id);
    NEW.origin_id := CASE WHEN NEW.wanted = 'draft' THEN NEW.origin_id ELSE NEW.id END;
    NEW.id := id;
    NEW.wanted := CASE NEW.wanted WHEN 'cut_over' THEN 'cut_over' ELSE 'draft' END;
    NEW.generation := 1;
    RETURN NEW;
END
$$;
COMMENT ON FUNCTION restore_as_draft IS 'Internal: makes a stream from a dump a new draft.';

CREATE FUNCTION slot_name_for(name text, id text) RETURNS text
LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'cdc_bridge_slot_name_for';
COMMENT ON FUNCTION slot_name_for IS 'Internal: the name of a stream''s slot.';

-- create_stream inserts revision 0.
CREATE TRIGGER restore_as_draft BEFORE INSERT ON streams
FOR EACH ROW WHEN (NEW.revision > 0) EXECUTE FUNCTION restore_as_draft();
ALTER TABLE streams ENABLE ALWAYS TRIGGER restore_as_draft;

CREATE FUNCTION number_column() RETURNS trigger
SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
BEGIN
    SELECT attnum INTO NEW.attnum
    FROM pg_attribute WHERE attrelid = NEW.relid AND attname = NEW.column_name;
    RETURN CASE WHEN FOUND THEN NEW END;
END
$$;
COMMENT ON FUNCTION number_column IS 'Internal: finds the column of a new rule by its name.';

CREATE TRIGGER number_column BEFORE INSERT ON column_rules
FOR EACH ROW EXECUTE FUNCTION number_column();
ALTER TABLE column_rules ENABLE ALWAYS TRIGGER number_column;

-- A stream that is behind still needs the rules of a dropped table, so they go in two steps: they
-- are marked with a position after the drop, and removed once the stream has passed it.
CREATE FUNCTION tidy_rules(stream text) RETURNS void
SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
DECLARE
    rules text;
    passed pg_lsn := (
        SELECT CASE WHEN s.wanted = 'draft' THEN 'FFFFFFFF/FFFFFFFF' ELSE t.applied_lsn END
        FROM cdc_bridge.streams s LEFT JOIN cdc_bridge.stream_states t ON t.stream = s.name
        WHERE s.name = $1);
BEGIN
    FOREACH rules IN ARRAY '{table_rules, column_rules}'::text[] LOOP
        EXECUTE format($sql$
            UPDATE cdc_bridge.%I SET dropped_lsn = pg_current_wal_insert_lsn()
            WHERE stream = $1 AND dropped_lsn IS NULL
              AND NOT EXISTS (SELECT FROM pg_class WHERE oid = relid)$sql$, rules) USING $1;
        EXECUTE format($sql$
            DELETE FROM cdc_bridge.%I
            WHERE stream = $1 AND dropped_lsn IS NOT NULL
              AND (dropped_lsn <= $2 OR EXISTS (SELECT FROM pg_class WHERE oid = relid))$sql$, rules)
        USING $1, passed;
    END LOOP;

    UPDATE cdc_bridge.column_rules r SET column_name = a.attname
    FROM pg_attribute a
    WHERE r.stream = $1 AND (a.attrelid, a.attnum) = (r.relid, r.attnum)
      AND a.attname <> r.column_name AND NOT a.attisdropped;

    DELETE FROM cdc_bridge.skipped_transactions k
    USING cdc_bridge.streams s JOIN pg_replication_slots r USING (slot_name)
    WHERE k.stream = $1 AND s.name = $1 AND k.source_position < r.confirmed_flush_lsn;

    DELETE FROM cdc_bridge.skipped_transactions k USING cdc_bridge.binlog_streams b
    WHERE k.stream = $1 AND b.stream = $1 AND k.source_position < passed;
END
$$;
COMMENT ON FUNCTION tidy_rules IS 'Internal: removes spent rules, and follows renamed columns.';
