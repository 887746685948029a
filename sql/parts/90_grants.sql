
-- Nothing is open to PUBLIC but the schema's names, so that one GRANT EXECUTE is all a role needs,
-- and what pg_dump touches.
REVOKE ALL ON ALL FUNCTIONS IN SCHEMA cdc_bridge FROM PUBLIC;

-- ALTER DEFAULT PRIVILEGES would otherwise hand out passwords, row values and definitions, and the
-- right to put functions beside ours.
DO $$
DECLARE
    statement text;
BEGIN
    FOR statement IN
        SELECT format('REVOKE ALL ON %s %s FROM %s', o.kind, o.name,
                      coalesce(nullif(a.grantee, 0)::regrole::text, 'PUBLIC'))
        FROM (SELECT 'TABLE', oid::regclass::text, relacl, relowner FROM pg_catalog.pg_class
              WHERE relnamespace = 'cdc_bridge'::regnamespace
              UNION ALL
              SELECT 'FUNCTION', oid::regprocedure::text, proacl, proowner FROM pg_catalog.pg_proc
              WHERE pronamespace = 'cdc_bridge'::regnamespace
              UNION ALL
              SELECT 'SCHEMA', nspname, nspacl, nspowner FROM pg_catalog.pg_namespace
              WHERE nspname = 'cdc_bridge') o (kind, name, acl, owner),
             aclexplode(o.acl) a
        WHERE a.grantee <> o.owner
        GROUP BY 1
    LOOP
        EXECUTE statement;
    END LOOP;
END
$$;
GRANT USAGE ON SCHEMA cdc_bridge TO PUBLIC;

GRANT SELECT ON dumped_streams TO PUBLIC;
GRANT EXECUTE ON FUNCTION dump_streams TO PUBLIC;
GRANT SELECT ON streams, table_rules, column_rules, binlog_table_rules, binlog_column_rules
TO pg_database_owner;

GRANT SELECT ON stream_status, table_status, column_map, stream_options, subscription_status,
    watermarks, heartbeat, syncpoints, events,
    stream_metrics, state_metrics, table_metrics, subscription_metrics TO pg_monitor;
GRANT EXECUTE ON FUNCTION metrics, live_status, planned_tables, kinship, failover_gaps,
    describe_options TO pg_monitor;
