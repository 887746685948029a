\echo Use "ALTER EXTENSION cdc_bridge UPDATE" to load this file. \quit

-- The upgrade script is this folder's changes to the tables, followed by all the routines.  Those
-- are replaced in place, so that users' grants on them and users' views over them stay.

-- Only objects that are not in this list get the default privileges.
SELECT pg_catalog.set_config('cdc_bridge_upgrade.earlier_objects', ARRAY(
    SELECT oid FROM pg_catalog.pg_class WHERE relnamespace = 'cdc_bridge'::regnamespace
    UNION ALL
    SELECT oid FROM pg_catalog.pg_proc WHERE pronamespace = 'cdc_bridge'::regnamespace
    UNION ALL
    SELECT 'cdc_bridge'::regnamespace::oid)::text, true);
