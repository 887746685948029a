
-- The checkpoints of streams from MySQL are now those of any stream into this database.
ALTER TABLE binlog_streams RENAME TO checkpoints;
COMMENT ON TABLE checkpoints IS 'How far each stream into this database has applied its source''s log.';
DO $$
DECLARE
    old text;
BEGIN
    FOR old IN SELECT conname FROM pg_catalog.pg_constraint WHERE conrelid = 'checkpoints'::regclass LOOP
        EXECUTE format('ALTER TABLE checkpoints RENAME CONSTRAINT %I TO %I',
                       old, replace(old, 'binlog_streams', 'checkpoints'));
    END LOOP;
END
$$;
ALTER FUNCTION binlog_commit RENAME TO store_checkpoint;
ALTER VIEW stream_facts RENAME binlog_lag_bytes TO reported_lag_bytes;
