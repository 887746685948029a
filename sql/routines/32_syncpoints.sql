
-- Syncpoints.  The target has them first; this is their mirror.

CREATE OR REPLACE FUNCTION syncpoints_in(stream text, report jsonb) RETURNS SETOF syncpoints
SET search_path = pg_catalog, pg_temp LANGUAGE sql AS $$
    SELECT $1, scheduled_at AT TIME ZONE 'UTC', source_lsn, target_position,
           created_at AT TIME ZONE 'UTC', copy_complete
    FROM jsonb_to_recordset($2->'syncpoints') r (
        scheduled_at timestamp, source_lsn pg_lsn, target_position text, created_at timestamp,
        copy_complete boolean)
$$;
COMMENT ON FUNCTION syncpoints_in IS 'Internal: the syncpoints in a worker''s report.';

CREATE OR REPLACE FUNCTION record_syncpoints(stream text, report jsonb) RETURNS void
SET search_path = pg_catalog, pg_temp LANGUAGE sql AS $$
    DELETE FROM cdc_bridge.syncpoints
    WHERE stream = $1 AND $2->'syncpoints' <> '[]'
      AND scheduled_at < now() - nullif(($2->>'retention')::bigint, 0) * interval '1 microsecond';

    INSERT INTO cdc_bridge.syncpoints AS s SELECT * FROM cdc_bridge.syncpoints_in($1, $2)
    ON CONFLICT (stream, scheduled_at) DO UPDATE
    SET source_lsn = excluded.source_lsn, target_position = excluded.target_position,
        created_at = excluded.created_at, copy_complete = excluded.copy_complete
    WHERE s IS DISTINCT FROM excluded;

    UPDATE cdc_bridge.stream_states
    SET syncpoints_suppressed = ($2->>'suppressed')::bigint, scans_capped = ($2->>'capped')::bigint
    WHERE stream = $1;
$$;
COMMENT ON FUNCTION record_syncpoints IS 'Internal: records a worker''s syncpoints, and removes old ones.';

CREATE OR REPLACE FUNCTION request_syncpoint(name text) RETURNS jsonb
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_bridge_request_syncpoint';
COMMENT ON FUNCTION request_syncpoint IS 'Internal: has the worker write a syncpoint, and returns its report.';

CREATE OR REPLACE FUNCTION create_syncpoint(name text) RETURNS syncpoints
SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
DECLARE
    written cdc_bridge.syncpoints :=
        cdc_bridge.syncpoints_in(name, cdc_bridge.request_syncpoint(name));
BEGIN
    -- The supervisor does this too, but perhaps only after the caller has looked.
    IF current_setting('transaction_isolation') = 'read committed'
       AND NOT current_setting('transaction_read_only')::boolean THEN
        INSERT INTO cdc_bridge.syncpoints SELECT written.* ON CONFLICT DO NOTHING;
    END IF;
    RETURN written;
END
$$;
COMMENT ON FUNCTION create_syncpoint IS 'Writes a syncpoint after all that was committed before the call, and returns it.';
