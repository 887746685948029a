-- Who may do what, even where default privileges are generous.
\pset tuples_only on
\pset format unaligned
SET client_min_messages = error;
CREATE ROLE regress_plain;
CREATE ROLE regress_monitor IN ROLE pg_monitor;
ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO PUBLIC, regress_plain, pg_monitor;
ALTER DEFAULT PRIVILEGES GRANT ALL ON FUNCTIONS TO regress_plain;
ALTER DEFAULT PRIVILEGES GRANT ALL ON SCHEMAS TO regress_plain;
CREATE EXTENSION cdc_bridge;
ALTER DEFAULT PRIVILEGES REVOKE ALL ON TABLES FROM PUBLIC, regress_plain, pg_monitor;
ALTER DEFAULT PRIVILEGES REVOKE ALL ON FUNCTIONS FROM regress_plain;
ALTER DEFAULT PRIVILEGES REVOKE ALL ON SCHEMAS FROM regress_plain;
SELECT cdc_bridge.create_stream('s', 'mysql://u:s3cret@localhost/d?socket=absent.sock', start => false);

CREATE VIEW allowed AS
SELECT rolname, relname AS name FROM pg_roles r, pg_class c
WHERE relnamespace = 'cdc_bridge'::regnamespace AND relkind IN ('r', 'v')
  AND has_table_privilege(r.oid, c.oid, 'SELECT, INSERT, UPDATE, DELETE, TRUNCATE, TRIGGER')
UNION ALL
SELECT rolname, proname || '()' FROM pg_roles r, pg_proc p
WHERE pronamespace = 'cdc_bridge'::regnamespace AND has_function_privilege(r.oid, p.oid, 'EXECUTE');
SELECT has_schema_privilege('regress_plain', 'cdc_bridge', 'CREATE');
SELECT name FROM allowed WHERE rolname = 'regress_plain' ORDER BY name COLLATE "C";
SELECT name FROM allowed WHERE rolname = 'regress_monitor' ORDER BY name COLLATE "C";

-- Whatever runs with its owner's rights pins the search path.
SELECT proname, proconfig FROM pg_proc
WHERE pronamespace = 'cdc_bridge'::regnamespace AND prosecdef ORDER BY 1;

GRANT EXECUTE ON FUNCTION cdc_bridge.stop_stream, cdc_bridge.check_stream, cdc_bridge.drop_stream
TO regress_plain;
SET SESSION AUTHORIZATION regress_plain;
SELECT cdc_bridge.stop_stream('s');
SELECT cdc_bridge.start_stream('s');
SELECT cdc_bridge.check_stream('mysql://localhost/d?socket=absent.sock');
SELECT cdc_bridge.drop_stream('s');
TABLE cdc_bridge.dumped_streams UNION ALL SELECT * FROM cdc_bridge.dump_streams();

SET SESSION AUTHORIZATION regress_monitor;
SELECT name, state FROM cdc_bridge.stream_status;
SELECT substring(cdc_bridge.metrics() FROM '(?n)^cdc_bridge_state_active.* 1$');
RESET SESSION AUTHORIZATION;

SET ROLE pg_read_all_data;
SELECT url FROM cdc_bridge.streams UNION ALL SELECT url FROM cdc_bridge.secrets;
RESET ROLE;

DROP EXTENSION cdc_bridge;
DROP VIEW allowed;

ALTER SCHEMA cdc_bridge OWNER TO regress_plain;
\set VERBOSITY terse
CREATE EXTENSION cdc_bridge;
ALTER SCHEMA cdc_bridge OWNER TO CURRENT_USER;
CREATE FUNCTION cdc_bridge.record_event(text, text, text) RETURNS void LANGUAGE sql AS '';
CREATE EXTENSION cdc_bridge;
DROP SCHEMA cdc_bridge CASCADE;
DROP ROLE regress_plain, regress_monitor;
