
-- The status views.  They read shared memory and the state tables.  Only planned_tables asks MySQL,
-- for the tables of a draft that would read from there.

CREATE OR REPLACE FUNCTION live_status(
    slot_name name,
    OUT revision bigint, OUT pid integer, OUT phase text, OUT epoch bigint,
    OUT received_lsn pg_lsn, OUT applied_lsn pg_lsn, OUT current_lsn pg_lsn, OUT lag interval,
    OUT lag_bytes bigint, OUT last_progress_at timestamptz, OUT waiting_on text, OUT stalled_for interval,
    OUT no_progress_count bigint, OUT stalled_tables oid[], OUT restarted_for_stall boolean,
    OUT beat_error text, OUT obstacle text, OUT obstacle_hint text)
LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'cdc_bridge_live_status';
COMMENT ON FUNCTION live_status IS 'Internal: what shared memory says of a stream.';

CREATE OR REPLACE FUNCTION planned_tables(stream text)
RETURNS TABLE (relid oid, table_name text, target_table text, columns jsonb)
LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'cdc_bridge_planned_tables';
COMMENT ON FUNCTION planned_tables IS 'Internal: the tables that a draft would take now.';

-- An error counts only for the revision that met it, so start_stream hides it as it commits.
CREATE OR REPLACE VIEW stream_facts AS
SELECT s.name, s.direction, s.slot_name, s.wanted,
       CASE WHEN s.wanted = 'cut_over' THEN 'cut_over'
            WHEN e.failed THEN 'failed'
            WHEN s.wanted <> 'running' THEN 'stopped'
            WHEN pg_is_in_recovery() OR w.is_anothers THEN 'standby'
            WHEN l.obstacle IS NOT NULL THEN 'retrying'
            WHEN l.revision IS DISTINCT FROM s.revision AND coalesce(e.retry_count, 0) = 0
                THEN 'starting'
            WHEN e.retry_count > 0 AND l.restarted_for_stall IS NOT TRUE THEN 'retrying'
            WHEN l.stalled_for IS NOT NULL THEN 'stalled'
            ELSE l.phase END AS state,
       l.pid, l.waiting_on, l.stalled_for, l.stalled_tables,
       coalesce(l.no_progress_count, 0) AS no_progress_count,
       coalesce(l.epoch, t.epoch) AS epoch,
       coalesce(l.received_lsn, t.received_lsn) AS received_lsn,
       coalesce(l.applied_lsn, t.applied_lsn) AS applied_lsn,
       coalesce(l.current_lsn, t.current_lsn) AS current_lsn,
       CASE WHEN s.wanted IN ('running', 'stopped') AND w.is_anothers IS NOT TRUE
            THEN coalesce(l.lag, clock_timestamp() - t.behind_since, '0') END AS lag,
       l.lag_bytes AS reported_lag_bytes,
       greatest(l.last_progress_at, t.last_progress_at) AS last_progress_at,
       coalesce(e.retry_count, 0) AS retry_count,
       coalesce(t.rejected_count, 0) AS rejected_count,
       coalesce(t.syncpoints_suppressed, 0) AS syncpoints_suppressed,
       coalesce(t.scans_capped, 0) AS scans_capped,
       coalesce(o.message,
                e.error || CASE WHEN current_setting('is_superuser')::boolean
                                THEN coalesce(': ' || e.error_detail, '') ELSE '' END,
                l.beat_error) AS last_error,
       CASE WHEN w.awaits_upgrade
                THEN format('After the upgrade, run: SELECT cdc_bridge.finish_upgrade(%L);', s.name)
            WHEN w.is_anothers
                THEN format('If this server is to replace the owner, run: SELECT cdc_bridge.take_over(%L);', s.name)
            WHEN o.message IS NOT NULL OR (l.obstacle IS NULL AND l.obstacle_hint IS NOT NULL)
                THEN l.obstacle_hint
            WHEN e.error IS NOT NULL THEN e.hint
            WHEN l.beat_error IS NOT NULL
                THEN 'The stream goes on. Repair the table, or name another in the option heartbeat_table.'
            WHEN l.stalled_for IS NOT NULL
                THEN 'See waiting_on. At stall_threshold the stream reconnects by itself.'
       END AS hint,
       e.error_relid, w.owner, w.is_anothers, w.awaits_upgrade
FROM streams s
CROSS JOIN LATERAL live_status(s.slot_name) l
LEFT JOIN stream_states t ON t.stream = s.name
LEFT JOIN (SELECT stream, server->>'name', kinship = 'stranger' AND NOT pg_is_in_recovery(),
                  fingerprints IS NOT NULL
           FROM ownerships) w (stream, owner, is_anothers, awaits_upgrade)
    ON w.stream = s.name AND s.wanted IN ('running', 'stopped')
LEFT JOIN stream_states e
    ON e.stream = s.name AND e.revision = s.revision AND w.is_anothers IS NOT TRUE
CROSS JOIN LATERAL (
    SELECT CASE WHEN s.wanted = 'running' AND e.failed IS NOT TRUE THEN l.obstacle END) o (message);
COMMENT ON VIEW stream_facts IS 'Internal: what stream_status and table_status are made of.';

CREATE OR REPLACE VIEW stream_status AS
SELECT f.name, f.direction, f.state, f.waiting_on, f.slot_name, f.received_lsn, f.applied_lsn,
       (SELECT state->>'position' FROM checkpoints WHERE stream = f.name) AS applied_position,
       f.lag,
       CASE WHEN f.direction <> 'to_mysql' THEN f.reported_lag_bytes
            WHEN f.wanted IN ('running', 'stopped')
                 AND coalesce(f.current_lsn, r.confirmed_flush_lsn) IS NOT NULL
            THEN greatest(w.lsn - coalesce(f.current_lsn, r.confirmed_flush_lsn), 0)::bigint
       END AS lag_bytes,
       greatest(w.lsn - r.restart_lsn, 0)::bigint AS retained_wal_bytes,
       f.last_progress_at, f.stalled_for, f.no_progress_count, f.retry_count, f.last_error, f.hint,
       f.owner, f.epoch,
       CASE WHEN f.wanted NOT IN ('running', 'stopped') THEN NULL
            WHEN f.direction <> 'to_mysql' THEN 'yes'
            ELSE (SELECT coalesce('no: ' || string_agg(message, '; '), 'yes')
                  FROM failover_gaps(f.slot_name)) END AS failover_ready,
       f.rejected_count, f.pid,
       clock_timestamp() - (SELECT max(scheduled_at) FROM syncpoints WHERE stream = f.name)
           AS syncpoint_lag,
       f.syncpoints_suppressed, f.scans_capped
FROM stream_facts f
LEFT JOIN pg_replication_slots r ON r.slot_name = f.slot_name AND r.database = current_database()
CROSS JOIN (SELECT CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn()
                        ELSE pg_current_wal_flush_lsn() END) w (lsn);
COMMENT ON VIEW stream_status IS 'The state, position and lag of each stream, and what holds it up.';

-- A table that remove_table has named is gone at once, although no worker may have seen that yet.
CREATE OR REPLACE VIEW streamed_tables AS
SELECT * FROM table_states t
WHERE NOT EXISTS (SELECT FROM table_rules r
                  WHERE r.stream = t.stream AND r.table_id = t.table_id AND r.removed);
COMMENT ON VIEW streamed_tables IS 'Internal: the tables of the streams that have been started.';

CREATE OR REPLACE VIEW table_facts AS
SELECT t.stream, t.table_name, t.target_table,
       CASE WHEN f.state = 'failed' AND t.relid = f.error_relid THEN 'failed'
            ELSE t.state END AS state,
       t.rows_copied, t.copy_percent, t.copy_eta,
       CASE WHEN t.state = 'streaming' THEN f.applied_lsn END AS applied_lsn,
       t.inserts, t.updates, t.deletes, t.last_activity_at,
       coalesce(t.relid = ANY (f.stalled_tables), false) AS stalled,
       CASE WHEN t.relid = ANY (f.stalled_tables) THEN f.no_progress_count
            ELSE 0 END AS no_progress_count,
       CASE WHEN t.relid = f.error_relid THEN f.last_error END AS last_error
FROM (SELECT * FROM stream_facts OFFSET 0) f
JOIN streamed_tables t ON t.stream = f.name;
COMMENT ON VIEW table_facts IS 'Internal: table_status without the drafts.';

CREATE OR REPLACE VIEW table_status AS
SELECT * FROM table_facts
UNION ALL
SELECT s.name, p.table_name, p.target_table, 'pending', 0, NULL, NULL, NULL, 0, 0, 0, NULL,
       false, 0, NULL
FROM streams s CROSS JOIN LATERAL planned_tables(s.name) p
WHERE s.wanted = 'draft';
COMMENT ON VIEW table_status IS 'The state and activity of each table of each stream.';

CREATE OR REPLACE VIEW column_map AS
SELECT t.stream, t.table_name, c.column_name, c.source_type, c.target_name, c.target_type
FROM (SELECT stream, table_name, columns FROM streamed_tables JOIN column_states USING (stream, relid)
      UNION ALL
      SELECT s.name, p.table_name, p.columns
      FROM streams s CROSS JOIN LATERAL planned_tables(s.name) p
      WHERE s.wanted = 'draft') t
CROSS JOIN LATERAL jsonb_to_recordset(t.columns)
    c (column_name text, source_type text, target_name text, target_type text);
COMMENT ON VIEW column_map IS 'The name and type that each column has at the target.';
