
-- Nothing is open to PUBLIC but the schema's names, so that one GRANT EXECUTE is all a role needs.

GRANT USAGE ON SCHEMA cdc_bridge TO PUBLIC;
REVOKE ALL ON ALL FUNCTIONS IN SCHEMA cdc_bridge FROM PUBLIC;

-- ALTER DEFAULT PRIVILEGES would otherwise hand out passwords, row values and definitions.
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
              WHERE pronamespace = 'cdc_bridge'::regnamespace) o (kind, name, acl, owner),
             aclexplode(o.acl) a
        WHERE a.grantee NOT IN (o.owner, 'pg_monitor'::regrole)
        GROUP BY 1
    LOOP
        EXECUTE statement;
    END LOOP;
END
$$;
REVOKE ALL ON streams, secrets, stream_states, rejected_rows, binlog_tables, binlog_prepared,
    webhooks FROM pg_monitor;

GRANT SELECT ON stream_options, stream_metrics, state_metrics, table_metrics, subscription_metrics
    TO pg_monitor;
GRANT EXECUTE ON FUNCTION describe_options, metrics TO pg_monitor;
