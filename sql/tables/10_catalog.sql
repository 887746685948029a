\echo Use "CREATE EXTENSION cdc_bridge" to load this file. \quit

-- Whoever owns the schema can replace what is in it, and whoever has put a function there can have
-- it chosen in place of ours.  The bridge would run that as a superuser.
DO $$
BEGIN
    IF EXISTS (
        SELECT FROM pg_catalog.pg_namespace n, pg_catalog.pg_roles r
        WHERE n.nspname OPERATOR(pg_catalog.=) 'cdc_bridge' AND r.oid OPERATOR(pg_catalog.=) n.nspowner
          AND (NOT r.rolsuper OR EXISTS (
              SELECT FROM pg_catalog.pg_depend d
              WHERE d.refclassid OPERATOR(pg_catalog.=) n.tableoid
                AND d.refobjid OPERATOR(pg_catalog.=) n.oid AND d.deptype OPERATOR(pg_catalog.=) 'n'
                AND d.classid OPERATOR(pg_catalog.<>) 'pg_catalog.pg_extension'::pg_catalog.regclass
                AND d.classid OPERATOR(pg_catalog.<>) 'pg_catalog.pg_class'::pg_catalog.regclass)))
    THEN
        RAISE insufficient_privilege
        USING MESSAGE = 'schema cdc_bridge exists, and holds more than tables or is not a superuser''s',
              HINT = 'Drop or rename it; CREATE EXTENSION makes its own.';
    END IF;
END
$$;

-- Definitions: written by the SQL functions, read by the supervisor and the workers.

CREATE TABLE streams (
    name text PRIMARY KEY,
    id text NOT NULL UNIQUE,
    direction text NOT NULL,
    url text NOT NULL,
    slot_name name NOT NULL UNIQUE,
    tables text[] NOT NULL,
    exclude text[] NOT NULL,
    publication name,
    options jsonb NOT NULL,
    default_max_retained_wal bigint NOT NULL,
    wanted text NOT NULL CHECK (wanted IN ('draft', 'running', 'stopped', 'cut_over')),
    revision bigint NOT NULL DEFAULT 1,
    generation bigint NOT NULL DEFAULT 1,
    created_at timestamptz NOT NULL DEFAULT now(),
    origin_id text
);
COMMENT ON TABLE streams IS 'Definitions of the streams. Change them through the functions only.';
COMMENT ON COLUMN streams.url IS 'Without the password, which is in secrets.';
COMMENT ON COLUMN streams.revision IS 'Rises with each change, which restarts the worker and retries a failed stream.';
COMMENT ON COLUMN streams.generation IS 'Rises with each resync of all tables.';
COMMENT ON COLUMN streams.origin_id IS 'In a draft from a dump: the id of the stream that take_over replaces.';

CREATE TABLE secrets (
    stream text PRIMARY KEY REFERENCES streams ON DELETE CASCADE,
    url text NOT NULL,
    signing_key uuid NOT NULL DEFAULT gen_random_uuid()
);
COMMENT ON TABLE secrets IS 'URLs with their passwords. Never dumped.';
COMMENT ON COLUMN secrets.signing_key IS 'Signs what the stream stores at the target, and never goes there.';

-- With no policy, this also keeps out pg_read_all_data.
ALTER TABLE secrets ENABLE ROW LEVEL SECURITY;

CREATE TABLE table_rules (
    stream text REFERENCES streams ON DELETE CASCADE,
    relid regclass,
    added boolean NOT NULL DEFAULT false,
    removed boolean NOT NULL DEFAULT false,
    target text,
    resync bigint NOT NULL DEFAULT 0,
    dropped_lsn pg_lsn,
    table_id text,
    PRIMARY KEY (stream, table_id)
);
COMMENT ON TABLE table_rules IS 'What add_table, remove_table and resync said of single tables.';
COMMENT ON COLUMN table_rules.table_id IS 'What the source knows the table by: an OID, or else its name.';
COMMENT ON COLUMN table_rules.relid IS 'The table, if it is in this database.';
COMMENT ON COLUMN table_rules.dropped_lsn IS 'Set once the table is gone: a position after its drop.';

CREATE TABLE column_rules (
    stream text REFERENCES streams ON DELETE CASCADE,
    relid regclass,
    column_id text,
    target_name text,
    target_type text,
    unfit_values text,
    dropped_lsn pg_lsn,
    table_id text,
    PRIMARY KEY (stream, table_id, column_id)
);
COMMENT ON TABLE column_rules IS 'What set_column said of single columns.';

CREATE TABLE skipped_transactions (
    stream text REFERENCES streams ON DELETE CASCADE,
    source_position pg_lsn,
    PRIMARY KEY (stream, source_position)
);
COMMENT ON TABLE skipped_transactions IS 'The transactions that skip_transaction named.';
