
-- Dumps hold the definitions, but no password and no position.
--
-- The real tables are not given to pg_dump.  It would fail for each role that may not read them, and
-- a rule would not restore without its table.  It gets this table instead, which anyone may read
-- and which stays empty: a dump's rows are made by a function, and a trigger takes them apart again.

CREATE TABLE dumped_streams (name text PRIMARY KEY, definition jsonb NOT NULL);
COMMENT ON TABLE dumped_streams IS 'Internal: the form that the definitions have in a dump.';

SELECT pg_catalog.pg_extension_config_dump(
    'dumped_streams', 'WHERE false UNION ALL SELECT * FROM cdc_bridge.dump_streams()');
