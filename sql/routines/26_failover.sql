
-- What a failover would lack.  A primary cannot read its standbys' settings, so each server answers
-- for its own half.  The slot is NULL for a stream that does not exist yet.

CREATE OR REPLACE FUNCTION failover_gaps(slot name) RETURNS TABLE (setting text, message text, hint text)
STABLE SET search_path = pg_catalog, pg_temp LANGUAGE sql AS $$
    WITH server AS (
        SELECT pg_is_in_recovery() AS is_standby,
               current_setting('sync_replication_slots', true) IS NOT NULL AS syncs_slots,
               EXISTS (SELECT FROM pg_replication_slots WHERE slot_type = 'physical')
                   AS has_physical_slot,
               EXISTS (SELECT FROM pg_replication_slots WHERE slot_type = 'physical'
                       AND coalesce(xmin, catalog_xmin) IS NOT NULL) AS has_feedback,
               EXISTS (SELECT FROM pg_stat_replication w WHERE state <> 'backup' AND NOT EXISTS (
                       SELECT FROM pg_replication_slots r
                       WHERE r.active_pid = w.pid AND slot_type = 'logical')) AS has_sender,
               current_setting('synchronous_standby_names') <> '' OR
                   coalesce(current_setting('synchronized_standby_slots', true), '') <> '' AS waits,
               (SELECT to_jsonb(r) FROM pg_replication_slots r
                WHERE slot_name = $1 AND NOT temporary AND wal_status <> 'lost'
                  AND to_jsonb(r)->>'conflicting' IS DISTINCT FROM 'true') AS slot),
    roles AS (
        SELECT *, NOT is_standby AND (has_physical_slot OR has_sender) AS has_standby FROM server)
    SELECT g.setting, g.message, g.hint
    FROM roles, LATERAL (VALUES
        (NOT is_standby AND NOT has_standby, 'standby', 'this server has no standby', NULL),
        (has_standby AND NOT has_physical_slot, 'primary_slot_name',
         'no standby has set primary_slot_name',
         'Make a slot with pg_create_physical_replication_slot, and name it in primary_slot_name on the standby.'),
        (has_standby AND has_physical_slot AND NOT has_feedback, 'hot_standby_feedback',
         'no standby has hot_standby_feedback on',
         'On the standby: ALTER SYSTEM SET hot_standby_feedback = on; SELECT pg_reload_conf();'),
        (has_standby AND syncs_slots AND NOT waits, 'synchronized_standby_slots',
         'synchronized_standby_slots is empty, so the target may get ahead of the standby',
         'Name the standby''s physical slot in it, and set sync_replication_slots = on at the standby.'),
        (has_standby AND NOT syncs_slots AND NOT waits, 'synchronous_standby_names',
         'synchronous_standby_names is empty, so the target may get ahead of the standby',
         'Name the standby in it, or expect to call resync after a failover.'),
        (has_standby AND NOT syncs_slots, 'sync_replication_slots',
         'sync_replication_slots needs PostgreSQL 17, so a tool must keep the slot on the standby',
         'With Patroni, declare it as a permanent logical slot. failover_ready on the standby shows whether it is there.'),
        (has_standby AND slot->>'failover' = 'false', 'slot',
         'the stream''s slot is not a failover slot', NULL),
        (is_standby AND current_setting('shared_preload_libraries') !~ E'\\mcdc_bridge\\M',
         'shared_preload_libraries', 'shared_preload_libraries does not list cdc_bridge', NULL),
        (is_standby AND current_setting('output_plugin_libraries', true) !~ E'\\mcdc_bridge\\M',
         'output_plugin_libraries', 'output_plugin_libraries does not list cdc_bridge', NULL),
        (is_standby AND current_setting('wal_level') <> 'logical', 'wal_level',
         'wal_level is not logical', NULL),
        (is_standby AND current_setting('primary_slot_name') = '', 'primary_slot_name',
         'primary_slot_name is not set', 'Name a physical slot of the primary in it.'),
        (is_standby AND current_setting('hot_standby_feedback') = 'off', 'hot_standby_feedback',
         'hot_standby_feedback is off',
         'ALTER SYSTEM SET hot_standby_feedback = on; SELECT pg_reload_conf();'),
        (is_standby AND slot IS NULL AND current_setting('sync_replication_slots', true) = 'off',
         'sync_replication_slots', 'sync_replication_slots is off',
         'ALTER SYSTEM SET sync_replication_slots = on; SELECT pg_reload_conf();'),
        (is_standby AND slot IS NULL AND syncs_slots
             AND current_setting('primary_conninfo') !~ E'dbname|://[^/]*/\\w',
         'primary_conninfo', 'primary_conninfo names no database', 'Add dbname=postgres to it.'),
        ($1 IS NOT NULL AND slot IS NULL, 'slot', 'the stream''s slot is not on this server', NULL)
    ) g (applies, setting, message, hint)
    WHERE g.applies
$$;
COMMENT ON FUNCTION failover_gaps IS 'Internal: each setting that this server lacks for a failover.';
