
-- Metrics.  In these views, each column with a comment is the metric cdc_bridge_<prefix>_<column>,
-- with the comment as its help text; the other columns are its labels.

CREATE OR REPLACE VIEW stream_metrics AS
SELECT s.name AS stream,
       extract(epoch FROM s.lag)::float8 AS lag_seconds,
       s.lag_bytes,
       s.retained_wal_bytes,
       pg_size_bytes(nullif(o.value, 'none')) AS retained_wal_limit_bytes,
       coalesce(extract(epoch FROM s.stalled_for), 0)::float8 AS stalled_seconds,
       s.no_progress_count AS checks_without_progress,
       s.retry_count AS retries,
       extract(epoch FROM s.last_progress_at)::float8 AS last_progress_timestamp_seconds,
       extract(epoch FROM h.update_timestamp)::float8 AS last_heartbeat_timestamp_seconds,
       s.rejected_count AS rejected_rows_total,
       extract(epoch FROM s.syncpoint_lag)::float8 AS syncpoint_lag_seconds,
       s.syncpoints_suppressed AS syncpoints_suppressed_total,
       s.scans_capped AS scans_capped_total
FROM stream_status s
LEFT JOIN stream_options o ON o.stream = s.name AND o.name = 'max_retained_wal'
LEFT JOIN heartbeat h USING (slot_name);
COMMENT ON VIEW stream_metrics IS 'The metrics cdc_bridge_stream_*, for exporters.';
COMMENT ON COLUMN stream_metrics.lag_seconds IS 'Age of the oldest change that is not yet applied.';
COMMENT ON COLUMN stream_metrics.lag_bytes IS 'WAL or binlog that the stream has yet to pass.';
COMMENT ON COLUMN stream_metrics.retained_wal_bytes IS 'WAL that the slot keeps on the source''s disk.';
COMMENT ON COLUMN stream_metrics.retained_wal_limit_bytes IS 'Retained WAL at which the stream gives up its slot.';
COMMENT ON COLUMN stream_metrics.stalled_seconds IS 'How long the current stall has lasted, or 0.';
COMMENT ON COLUMN stream_metrics.checks_without_progress IS 'Checks in a row that found work but no progress.';
COMMENT ON COLUMN stream_metrics.retries IS 'Restarts after an error since the last progress.';
COMMENT ON COLUMN stream_metrics.last_progress_timestamp_seconds IS 'When the target last committed.';
COMMENT ON COLUMN stream_metrics.last_heartbeat_timestamp_seconds IS 'The latest beat in the default heartbeat table.';
COMMENT ON COLUMN stream_metrics.rejected_rows_total IS 'Rows that were skipped or changed to fit.';
COMMENT ON COLUMN stream_metrics.syncpoint_lag_seconds IS 'Age of the latest syncpoint.';
COMMENT ON COLUMN stream_metrics.syncpoints_suppressed_total IS 'Syncpoints that were not written because of lag.';
COMMENT ON COLUMN stream_metrics.scans_capped_total IS 'Times that reading waited for the target at the scan cap.';

CREATE OR REPLACE VIEW state_metrics AS
SELECT s.name AS stream, k.state, (s.state = k.state)::integer AS active
FROM (SELECT name, state FROM stream_facts OFFSET 0) s,
     unnest('{starting, copying, streaming, stalled, retrying, standby, stopped, failed,
              cut_over}'::text[]) k (state);
COMMENT ON VIEW state_metrics IS 'The metric cdc_bridge_state_active, for exporters.';
COMMENT ON COLUMN state_metrics.active IS '1 for the state that the stream is in, 0 for the others.';

-- Grouped, because a dropped table and its successor can have one name for a moment.
CREATE OR REPLACE VIEW table_metrics AS
SELECT stream, table_name,
       min((state = 'streaming')::integer) AS streaming,
       max((state = 'failed')::integer) AS failed,
       max(stalled::integer) AS stalled,
       max(rows_copied) AS copied_rows,
       (min(copy_percent) / 100)::float8 AS copy_progress_ratio,
       sum(inserts)::bigint AS inserts_total,
       sum(updates)::bigint AS updates_total,
       sum(deletes)::bigint AS deletes_total
FROM table_facts GROUP BY stream, table_name;
COMMENT ON VIEW table_metrics IS 'The metrics cdc_bridge_table_*, for exporters.';
COMMENT ON COLUMN table_metrics.streaming IS '1 once the table is copied and follows its changes.';
COMMENT ON COLUMN table_metrics.failed IS '1 if the stream has failed on this table.';
COMMENT ON COLUMN table_metrics.stalled IS '1 if the stream is stalled on this table.';
COMMENT ON COLUMN table_metrics.copied_rows IS 'Rows that the latest copy has written.';
COMMENT ON COLUMN table_metrics.copy_progress_ratio IS 'The share of the table that is copied.';
COMMENT ON COLUMN table_metrics.inserts_total IS 'Inserts that were applied.';
COMMENT ON COLUMN table_metrics.updates_total IS 'Updates that were applied.';
COMMENT ON COLUMN table_metrics.deletes_total IS 'Deletes that were applied.';

CREATE OR REPLACE VIEW subscription_metrics AS
SELECT name AS subscription,
       pending AS pending_events,
       coalesce(extract(epoch FROM clock_timestamp() - oldest_pending_at), 0)::float8 AS lag_seconds,
       extract(epoch FROM last_checkin_at)::float8 AS last_checkin_timestamp_seconds,
       retry_count AS retries
FROM subscription_status;
COMMENT ON VIEW subscription_metrics IS 'The metrics cdc_bridge_subscription_*, for exporters.';
COMMENT ON COLUMN subscription_metrics.pending_events IS 'Events that the subscriber has yet to get.';
COMMENT ON COLUMN subscription_metrics.lag_seconds IS 'Age of the oldest pending event, or 0.';
COMMENT ON COLUMN subscription_metrics.last_checkin_timestamp_seconds IS 'When a consumer last called, or the webhook last accepted an event.';
COMMENT ON COLUMN subscription_metrics.retries IS 'Failed requests since the webhook last accepted an event.';

CREATE OR REPLACE FUNCTION metrics() RETURNS text
SET search_path = pg_catalog, pg_temp SET jit = off SET extra_float_digits = 1
LANGUAGE sql AS $$
    WITH sources (source, prefix, label_names, fields) AS (
        SELECT 'cdc_bridge.stream_metrics'::regclass, 'stream', '{stream}'::text[], to_jsonb(m)
        FROM cdc_bridge.stream_metrics m
        UNION ALL
        SELECT 'cdc_bridge.state_metrics'::regclass, 'state', '{stream, state}', to_jsonb(m)
        FROM cdc_bridge.state_metrics m
        UNION ALL
        SELECT 'cdc_bridge.table_metrics'::regclass, 'table', '{stream, table_name}', to_jsonb(m)
        FROM cdc_bridge.table_metrics m
        UNION ALL
        SELECT 'cdc_bridge.subscription_metrics'::regclass, 'subscription', '{subscription}', to_jsonb(m)
        FROM cdc_bridge.subscription_metrics m
    ), series AS MATERIALIZED (
        SELECT source, prefix, fields, (
            SELECT string_agg(format('%s="%s"', name, replace(replace(replace(
                       fields->>name, E'\\', E'\\\\'), '"', E'\\"'), E'\n', E'\\n')), ',')
            FROM unnest(label_names) name) AS labels
        FROM sources
    ), families AS (
        SELECT source, key, name,
               string_agg(format(E'%s{%s} %s\n', name, labels, value), ''
                          ORDER BY labels COLLATE "C") AS samples
        FROM series, jsonb_each(fields), format('cdc_bridge_%s_%s', prefix, key) name
        WHERE jsonb_typeof(value) = 'number'
        GROUP BY source, key, name
    )
    SELECT coalesce(string_agg(
               format(E'# HELP %1$s %2$s\n# TYPE %1$s %3$s\n%4$s', name,
                      col_description(source, attnum),
                      CASE WHEN right(name, 6) = '_total' THEN 'counter' ELSE 'gauge' END, samples),
               '' ORDER BY name COLLATE "C"), '')
    FROM families JOIN pg_attribute ON attrelid = source AND attname = key
$$;
COMMENT ON FUNCTION metrics IS 'All metrics of this database''s streams and subscriptions, in Prometheus''s text format.';
