
-- State: written by the supervisor alone.  Every table has a primary key, so that a publication
-- FOR ALL TABLES does not forbid updating it.

CREATE TABLE stream_states (
    stream text PRIMARY KEY REFERENCES streams ON DELETE CASCADE,
    begun_generation bigint NOT NULL DEFAULT 0,
    epoch bigint,
    received_lsn pg_lsn,
    applied_lsn pg_lsn,
    current_lsn pg_lsn,
    behind_since timestamptz,
    last_progress_at timestamptz,
    rejected_count bigint NOT NULL DEFAULT 0,
    syncpoints_suppressed bigint NOT NULL DEFAULT 0,
    scans_capped bigint NOT NULL DEFAULT 0,
    started boolean NOT NULL DEFAULT false,
    revision bigint NOT NULL DEFAULT 0,
    failed boolean NOT NULL DEFAULT false,
    retry_count integer NOT NULL DEFAULT 0,
    error_code integer,
    error text,
    error_detail text,
    hint text,
    error_relid oid
);
COMMENT ON TABLE stream_states IS 'What outlasts a stream''s worker. Read it through stream_status.';
COMMENT ON COLUMN stream_states.revision IS 'The definition that the columns after this one are about.';
COMMENT ON COLUMN stream_states.error_detail IS 'May hold row values.';

CREATE TABLE table_states (
    stream text REFERENCES streams ON DELETE CASCADE,
    relid oid,
    table_name text NOT NULL,
    target_table text,
    state text NOT NULL,
    rows_copied bigint NOT NULL,
    copy_percent numeric,
    copy_eta interval,
    inserts bigint NOT NULL,
    updates bigint NOT NULL,
    deletes bigint NOT NULL,
    last_activity_at timestamptz,
    table_id text NOT NULL,
    PRIMARY KEY (stream, relid)
) WITH (fillfactor = 50);
COMMENT ON TABLE table_states IS 'What the workers reported of each table. Read it through table_status.';

CREATE TABLE column_states (
    stream text,
    relid oid,
    columns jsonb NOT NULL,
    PRIMARY KEY (stream, relid),
    FOREIGN KEY (stream, relid) REFERENCES table_states ON DELETE CASCADE
);
COMMENT ON TABLE column_states IS 'What the workers reported of each column. Read it through column_map.';

CREATE TABLE watermarks (
    stream text REFERENCES streams ON DELETE CASCADE,
    table_name text,
    lsn pg_lsn,
    updated_at timestamptz NOT NULL DEFAULT now(),
    error text,
    relid oid DEFAULT 0,
    PRIMARY KEY (stream, relid)
) WITH (fillfactor = 45);
COMMENT ON TABLE watermarks IS 'How far the target has applied each stream and table. Never ahead of the target.';
COMMENT ON COLUMN watermarks.table_name IS 'NULL in the row for the stream as a whole.';
COMMENT ON COLUMN watermarks.lsn IS 'NULL until the table is copied.';

CREATE TABLE heartbeat (
    slot_name name PRIMARY KEY REFERENCES streams (slot_name) ON DELETE CASCADE,
    update_timestamp timestamptz,
    received_lsn pg_lsn,
    received_timestamp timestamptz,
    flushed_lsn pg_lsn,
    flushed_timestamp timestamptz
);
COMMENT ON TABLE heartbeat IS 'The latest beat of each stream.';

CREATE TABLE syncpoints (
    stream text REFERENCES streams ON DELETE CASCADE,
    scheduled_at timestamptz,
    source_lsn pg_lsn,
    target_position text,
    created_at timestamptz NOT NULL,
    copy_complete boolean NOT NULL,
    PRIMARY KEY (stream, scheduled_at)
);
COMMENT ON TABLE syncpoints IS 'Commits of the target that equal the source at a known time and position.';
COMMENT ON COLUMN syncpoints.copy_complete IS 'False if some table was being copied, and so was not equal.';

CREATE TABLE events (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    stream text NOT NULL,
    kind text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    detail jsonb NOT NULL DEFAULT '{}'
);
COMMENT ON TABLE events IS 'The latest 10,000 things that happened to the streams. Holds no row values.';
COMMENT ON SEQUENCE events_id_seq IS 'Internal: numbers the events.';

CREATE TABLE rejected_rows (
    stream text REFERENCES streams ON DELETE CASCADE,
    table_name text,
    source_position text,
    action text NOT NULL,
    row_data jsonb,
    error text,
    ordinal bigint,
    created_at timestamptz NOT NULL DEFAULT now(),
    number bigint,
    PRIMARY KEY (stream, number),
    UNIQUE NULLS NOT DISTINCT (stream, table_name, source_position, ordinal)
);
COMMENT ON TABLE rejected_rows IS 'The latest 100,000 rows of each stream that were skipped or changed to fit.';
