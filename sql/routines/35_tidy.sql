-- A stream that is behind still needs the rules of a dropped table, so they go in two steps: they
-- are marked with a position after the drop, and removed once the stream has passed it.
CREATE OR REPLACE FUNCTION tidy_rules(stream text) RETURNS void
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
            WHERE stream = $1 AND dropped_lsn IS NULL AND relid IS NOT NULL
              AND NOT EXISTS (SELECT FROM pg_class WHERE oid = relid)$sql$, rules) USING $1;
        EXECUTE format($sql$
            DELETE FROM cdc_bridge.%I
            WHERE stream = $1 AND dropped_lsn IS NOT NULL
              AND (dropped_lsn <= $2 OR EXISTS (SELECT FROM pg_class WHERE oid = relid))$sql$, rules)
        USING $1, passed;
    END LOOP;

    DELETE FROM cdc_bridge.skipped_transactions k
    USING cdc_bridge.streams s JOIN pg_replication_slots r USING (slot_name)
    WHERE k.stream = $1 AND s.name = $1 AND k.source_position < r.confirmed_flush_lsn;

    DELETE FROM cdc_bridge.skipped_transactions k USING cdc_bridge.checkpoints b
    WHERE k.stream = $1 AND b.stream = $1 AND k.source_position < passed;
END
$$;
COMMENT ON FUNCTION tidy_rules IS 'Internal: removes spent rules.';
