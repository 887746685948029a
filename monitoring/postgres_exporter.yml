# Queries for postgres_exporter.  They serve the same series as cdc_bridge.metrics().
#
#   prometheus-postgres-exporter --extend.query-path=postgres_exporter.yml
#
# The exporter's role needs pg_monitor, and must connect to the database that has the streams.

cdc_bridge_stream:
  query: SELECT * FROM cdc_bridge.stream_metrics
  metrics:
    - stream:
        usage: LABEL
    - lag_seconds:
        usage: GAUGE
        description: "Age of the oldest change that is not yet applied."
    - lag_bytes:
        usage: GAUGE
        description: "WAL or binlog that the stream has yet to pass."
    - retained_wal_bytes:
        usage: GAUGE
        description: "WAL that the slot keeps on the source's disk."
    - retained_wal_limit_bytes:
        usage: GAUGE
        description: "Retained WAL at which the stream gives up its slot."
    - stalled_seconds:
        usage: GAUGE
        description: "How long the current stall has lasted, or 0."
    - checks_without_progress:
        usage: GAUGE
        description: "Checks in a row that found work but no progress."
    - retries:
        usage: GAUGE
        description: "Restarts after an error since the last progress."
    - last_progress_timestamp_seconds:
        usage: GAUGE
        description: "When the target last committed."
    - last_heartbeat_timestamp_seconds:
        usage: GAUGE
        description: "The latest beat in the default heartbeat table."
    - rejected_rows_total:
        usage: COUNTER
        description: "Rows that were skipped or changed to fit."
    - syncpoint_lag_seconds:
        usage: GAUGE
        description: "Age of the latest syncpoint."
    - syncpoints_suppressed_total:
        usage: COUNTER
        description: "Syncpoints that were not written because of lag."
    - scans_capped_total:
        usage: COUNTER
        description: "Times that reading waited for the target at the scan cap."

cdc_bridge_state:
  query: SELECT * FROM cdc_bridge.state_metrics
  metrics:
    - stream:
        usage: LABEL
    - state:
        usage: LABEL
    - active:
        usage: GAUGE
        description: "1 for the state that the stream is in, 0 for the others."

cdc_bridge_table:
  query: SELECT * FROM cdc_bridge.table_metrics
  metrics:
    - stream:
        usage: LABEL
    - table_name:
        usage: LABEL
    - streaming:
        usage: GAUGE
        description: "1 once the table is copied and follows its changes."
    - failed:
        usage: GAUGE
        description: "1 if the stream has failed on this table."
    - stalled:
        usage: GAUGE
        description: "1 if the stream is stalled on this table."
    - copied_rows:
        usage: GAUGE
        description: "Rows that the latest copy has written."
    - copy_progress_ratio:
        usage: GAUGE
        description: "The share of the table that is copied."
    - inserts_total:
        usage: COUNTER
        description: "Inserts that were applied."
    - updates_total:
        usage: COUNTER
        description: "Updates that were applied."
    - deletes_total:
        usage: COUNTER
        description: "Deletes that were applied."

cdc_bridge_subscription:
  query: SELECT * FROM cdc_bridge.subscription_metrics
  metrics:
    - subscription:
        usage: LABEL
    - pending_events:
        usage: GAUGE
        description: "Events that the subscriber has yet to get."
    - lag_seconds:
        usage: GAUGE
        description: "Age of the oldest pending event, or 0."
    - last_checkin_timestamp_seconds:
        usage: GAUGE
        description: "When a consumer last called, or the webhook last accepted an event."
    - retries:
        usage: GAUGE
        description: "Failed requests since the webhook last accepted an event."
