
-- Gives each new object its privileges.  An upgrade leaves the others alone: it would undo what users
-- have revoked, and make pg_dump take what they have granted for the extension's own doing.
--
-- Nothing is open to PUBLIC but the schema's names, so that one GRANT EXECUTE is all a role needs,
-- and what pg_dump touches.  ALTER DEFAULT PRIVILEGES would otherwise hand out passwords, row values
-- and definitions, and the right to put functions beside ours.
DO $$
DECLARE
    earlier oid[] :=
        coalesce(nullif(current_setting('cdc_bridge_upgrade.earlier_objects', true), ''), '{}');
    statement text;
BEGIN
    FOR statement IN
        WITH grants (privilege, grantee, names) AS (VALUES
            ('USAGE', 'PUBLIC', '{cdc_bridge}'::name[]),
            ('SELECT', 'PUBLIC', '{dumped_streams}'),
            ('EXECUTE', 'PUBLIC', '{dump_streams, dump_withholdings}'),
            ('SELECT', 'pg_database_owner',
             '{streams, table_rules, column_rules, withholdings}'),
            ('SELECT', 'pg_monitor',
             '{stream_status, table_status, column_map, stream_options, subscription_status,
               withheld, watermarks, heartbeat, syncpoints, events,
               stream_metrics, state_metrics, table_metrics, subscription_metrics}'),
            ('EXECUTE', 'pg_monitor',
             '{metrics, live_status, planned_tables, kinship, failover_gaps, describe_options,
               release_hint}')
        ), objects (oid, name, privilege, target, acl, owner) AS (
            SELECT oid, relname, 'SELECT', 'TABLE ' || oid::regclass, relacl, relowner
            FROM pg_catalog.pg_class WHERE relnamespace = 'cdc_bridge'::regnamespace
            UNION ALL
            SELECT oid, proname, 'EXECUTE', 'FUNCTION ' || oid::regprocedure,
                   coalesce(proacl, acldefault('f', proowner)), proowner
            FROM pg_catalog.pg_proc WHERE pronamespace = 'cdc_bridge'::regnamespace
            UNION ALL
            SELECT oid, nspname, 'USAGE', 'SCHEMA cdc_bridge', nspacl, nspowner
            FROM pg_catalog.pg_namespace WHERE nspname = 'cdc_bridge'
        ), steps (oid, step, command) AS (
            SELECT o.oid, 1, format('REVOKE ALL ON %s FROM %s', o.target,
                                    coalesce(nullif(a.grantee, 0)::regrole::text, 'PUBLIC'))
            FROM objects o, aclexplode(o.acl) a WHERE a.grantee <> o.owner
            UNION
            SELECT o.oid, 2, format('GRANT %s ON %s TO %s', o.privilege, o.target, g.grantee)
            FROM objects o JOIN grants g ON g.privilege = o.privilege AND o.name = ANY (g.names))
        SELECT command FROM steps WHERE oid <> ALL (earlier) ORDER BY step, command
    LOOP
        EXECUTE statement;
    END LOOP;
END
$$;
SELECT pg_catalog.set_config('cdc_bridge_upgrade.earlier_objects', '', true);
