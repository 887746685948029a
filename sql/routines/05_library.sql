
-- A server keeps the library that it has preloaded until it is restarted, whatever is installed.
DO $$
DECLARE
    wanted text := (SELECT extversion FROM pg_catalog.pg_extension WHERE extname = 'cdc_bridge');
    loaded text;
BEGIN
    BEGIN
        CREATE OR REPLACE FUNCTION library_version() RETURNS text
        LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'cdc_bridge_library_version';
        loaded := cdc_bridge.library_version();
    EXCEPTION WHEN undefined_function THEN
        loaded := '0.1.0';
    END;
    IF string_to_array(loaded, '.')::integer[] < string_to_array(wanted, '.')::integer[] THEN
        RAISE object_not_in_prerequisite_state
        USING MESSAGE = format('the server still runs version %s of the cdc_bridge library', loaded),
              HINT = format('Restart PostgreSQL, so that it loads version %s, and try again.', wanted);
    END IF;
END
$$;
COMMENT ON FUNCTION library_version IS 'Internal: the version of the library that the server has loaded.';
