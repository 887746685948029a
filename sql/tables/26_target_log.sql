
-- What other sessions have done to the targets of streams from MySQL.  See target_log.c.

CREATE TABLE target_log (
    stream_id text NOT NULL,
    relid oid NOT NULL,
    attnum smallint NOT NULL,
    type oid NOT NULL,
    typmod integer NOT NULL
);
ALTER TABLE target_log REPLICA IDENTITY FULL;
COMMENT ON TABLE target_log IS 'Internal: truncations and column changes of target tables that their workers have yet to judge.';
COMMENT ON COLUMN target_log.attnum IS 'The column that has got this type, or 0 for a TRUNCATE.';
