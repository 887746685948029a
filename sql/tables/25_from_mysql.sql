
-- The state of streams into this database, which the worker commits with the rows.

CREATE TABLE checkpoints (
    stream text PRIMARY KEY REFERENCES streams ON DELETE CASCADE,
    epoch bigint NOT NULL DEFAULT 0,
    state jsonb
) WITH (fillfactor = 10);
COMMENT ON TABLE checkpoints IS 'How far each stream into this database has applied its source''s log.';
COMMENT ON COLUMN checkpoints.epoch IS 'Rises with each worker, so that an earlier one can commit nothing.';

CREATE TABLE binlog_tables (
    stream text REFERENCES checkpoints ON DELETE CASCADE,
    id bigint,
    shape jsonb NOT NULL,
    progress jsonb NOT NULL,
    PRIMARY KEY (stream, id)
);
COMMENT ON TABLE binlog_tables IS 'Each table from MySQL as it is at that position, and how far it is copied.';

CREATE TABLE binlog_prepared (
    stream text REFERENCES checkpoints ON DELETE CASCADE,
    xid text,
    part bigint,
    lsn pg_lsn NOT NULL,
    changes bytea NOT NULL,
    PRIMARY KEY (stream, xid, part)
);
COMMENT ON TABLE binlog_prepared IS 'The changes of XA transactions that MySQL has prepared but not ended.';

CREATE INDEX binlog_tables_target_idx ON binlog_tables ((progress->>'target'));
