
-- How the supervisor records what happens.  It calls these with a pinned search_path.

CREATE OR REPLACE FUNCTION record_event(stream text, kind text, detail jsonb) RETURNS void
LANGUAGE sql AS $$
    WITH added AS (
        INSERT INTO cdc_bridge.events (stream, kind, detail)
        VALUES ($1, $2, coalesce(jsonb_strip_nulls($3), '{}')) RETURNING id)
    DELETE FROM cdc_bridge.events WHERE id <= (SELECT id - 10000 FROM added)
$$;
COMMENT ON FUNCTION record_event IS 'Internal: adds an event, and removes the oldest.';

CREATE OR REPLACE FUNCTION record_tables(stream text, report jsonb) RETURNS void
LANGUAGE sql AS $$
    DELETE FROM cdc_bridge.table_states
    WHERE stream = $1 AND ($2->>'complete')::boolean AND relid NOT IN (
        SELECT relid FROM jsonb_to_recordset($2->'tables') r (relid oid));

    DELETE FROM cdc_bridge.table_states t
    USING jsonb_to_recordset($2->'tables') r (relid oid, gone boolean)
    WHERE t.stream = $1 AND t.relid = r.relid AND r.gone;

    INSERT INTO cdc_bridge.table_states AS t
    SELECT $1, relid, table_name, target_table, state, coalesce(rows_copied, 0),
           round(copy_percent, 1), make_interval(secs => round(copy_eta)),
           coalesce(inserts, 0), coalesce(updates, 0), coalesce(deletes, 0),
           CASE WHEN greatest(rows_copied, inserts, updates, deletes) > 0 THEN now() END, table_id
    FROM jsonb_to_recordset($2->'tables') r (
        relid oid, gone boolean, table_id text, table_name text, target_table text, state text,
        rows_copied bigint, copy_percent numeric, copy_eta float8,
        inserts bigint, updates bigint, deletes bigint)
    WHERE gone IS NOT TRUE
    ON CONFLICT (stream, relid) DO UPDATE
    SET table_id = excluded.table_id, table_name = excluded.table_name,
        target_table = excluded.target_table, state = excluded.state, rows_copied = excluded.rows_copied,
        copy_percent = excluded.copy_percent, copy_eta = excluded.copy_eta,
        inserts = t.inserts + excluded.inserts, updates = t.updates + excluded.updates,
        deletes = t.deletes + excluded.deletes,
        last_activity_at = CASE WHEN excluded.rows_copied > t.rows_copied
                                  OR excluded.inserts + excluded.updates + excluded.deletes > 0
                                THEN now() ELSE t.last_activity_at END;

    INSERT INTO cdc_bridge.column_states AS c
    SELECT $1, relid, columns
    FROM jsonb_to_recordset($2->'tables') r (relid oid, gone boolean, columns jsonb)
    WHERE gone IS NOT TRUE AND columns IS NOT NULL
    ON CONFLICT (stream, relid) DO UPDATE SET columns = excluded.columns
    WHERE c.columns <> excluded.columns;

    DELETE FROM cdc_bridge.watermarks
    WHERE stream = $1 AND relid <> 0
      AND (($2->>'complete')::boolean OR $2->'tables' @> '[{"gone": true}]')
      AND relid NOT IN (SELECT relid FROM cdc_bridge.table_states WHERE stream = $1);

    INSERT INTO cdc_bridge.watermarks AS w (stream, relid, table_name, lsn)
    SELECT $1, relid, table_name,
           CASE WHEN state = 'streaming' THEN nullif(($2->>'lsn')::pg_lsn, '0/0') END
    FROM jsonb_to_recordset($2->'tables') r (relid oid, gone boolean, table_name text, state text)
    WHERE gone IS NOT TRUE
    ON CONFLICT (stream, relid) DO UPDATE
    SET table_name = excluded.table_name,
        lsn = CASE WHEN excluded.lsn IS NOT NULL THEN greatest(w.lsn, excluded.lsn) END,
        updated_at = CASE WHEN w.lsn >= excluded.lsn THEN w.updated_at ELSE now() END
    WHERE w.table_name <> excluded.table_name OR w.lsn < excluded.lsn
       OR (w.lsn IS NULL) <> (excluded.lsn IS NULL);
$$;
COMMENT ON FUNCTION record_tables IS 'Internal: records a worker''s report on its tables.';

CREATE OR REPLACE FUNCTION record_rejected(stream text, report jsonb) RETURNS void
LANGUAGE sql AS $$
    WITH added AS (
        INSERT INTO cdc_bridge.rejected_rows
            (stream, table_name, source_position, action, row_data, error, ordinal, number)
        SELECT $1, table_name, source_position, action, row_data, error, ordinal,
               (SELECT coalesce(max(number), 0) FROM cdc_bridge.rejected_rows WHERE stream = $1)
                   + row_number() OVER ()
        FROM jsonb_to_recordset($2->'rows') r (
            table_name text, source_position text, action text, row_data jsonb, error text,
            ordinal bigint)
        ON CONFLICT DO NOTHING RETURNING number)
    UPDATE cdc_bridge.stream_states
    SET rejected_count = rejected_count + (SELECT count(*) FROM added) WHERE stream = $1;

    DELETE FROM cdc_bridge.rejected_rows
    WHERE stream = $1
      AND number <= (SELECT max(number) - 100000 FROM cdc_bridge.rejected_rows WHERE stream = $1);
$$;
COMMENT ON FUNCTION record_rejected IS 'Internal: records rejected rows, and removes the oldest.';

CREATE OR REPLACE FUNCTION record_report(stream text, report jsonb) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    CASE report->>'kind'
        WHEN 'tables' THEN
            PERFORM cdc_bridge.record_tables(stream, report);
        WHEN 'event' THEN
            PERFORM cdc_bridge.record_event(stream, report->>'event', report->'detail');
        WHEN 'rejected' THEN
            PERFORM cdc_bridge.record_rejected(stream, report);
        WHEN 'syncpoints' THEN
            PERFORM cdc_bridge.record_syncpoints(stream, report);
        WHEN 'owned', 'deposed' THEN
            PERFORM cdc_bridge.record_owner(stream, report);
        WHEN 'withheld' THEN
            PERFORM cdc_bridge.record_withheld(stream, report->'notes');
        WHEN 'generation' THEN
            UPDATE cdc_bridge.stream_states s SET begun_generation = (report->>'generation')::bigint
            WHERE s.stream = record_report.stream;
    END CASE;
END
$$;
COMMENT ON FUNCTION record_report IS 'Internal: records one report of a worker.';

CREATE OR REPLACE FUNCTION record_watermarks(stream text, all_tables boolean) RETURNS void
LANGUAGE sql AS $$
    INSERT INTO cdc_bridge.watermarks AS w (stream, relid, table_name, lsn, error)
    SELECT $1, 0, NULL, applied_lsn, error FROM cdc_bridge.stream_states WHERE stream = $1
    UNION ALL
    SELECT $1, t.relid, t.table_name, CASE WHEN t.state = 'streaming' THEN s.applied_lsn END,
           CASE WHEN t.relid = s.error_relid THEN s.error END
    FROM cdc_bridge.table_states t JOIN cdc_bridge.stream_states s USING (stream)
    WHERE $2 AND t.stream = $1
    ON CONFLICT (stream, relid) DO UPDATE
    SET lsn = excluded.lsn, error = excluded.error,
        updated_at = CASE WHEN w.lsn IS DISTINCT FROM excluded.lsn THEN now() ELSE w.updated_at END
    WHERE (w.lsn, w.error) IS DISTINCT FROM (excluded.lsn, excluded.error)
$$;
COMMENT ON FUNCTION record_watermarks IS 'Internal: brings watermarks up to date with stream_states.';
