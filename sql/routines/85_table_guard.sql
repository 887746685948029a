
-- Guards every table of the extension, whichever version added it.  table_guard.c has the reasons.

-- The shadow table of a fresh copy is no member of the extension, but is dropped with it.
CREATE OR REPLACE FUNCTION own_tables(with_shadows boolean DEFAULT false)
RETURNS SETOF pg_catalog.pg_class
STABLE SET search_path = pg_catalog, pg_temp LANGUAGE sql AS $$
    SELECT c.* FROM pg_extension e
    JOIN pg_depend d ON (d.refclassid, d.refobjid) = (e.tableoid, e.oid)
    JOIN pg_class c ON (c.tableoid, c.oid) = (d.classid, d.objid)
    WHERE e.extname = 'cdc_bridge' AND c.relkind = 'r'
      AND (d.deptype = 'e' OR (with_shadows AND d.deptype = 'a'))
$$;
COMMENT ON FUNCTION own_tables IS 'Internal: the extension''s tables.';

CREATE OR REPLACE FUNCTION unpublish_tables() RETURNS void
SET search_path = pg_catalog, pg_temp LANGUAGE sql AS $$
    UPDATE pg_class SET relrewrite = oid
    WHERE oid = ANY (ARRAY(SELECT unnest(ARRAY[oid, reltoastrelid]) FROM cdc_bridge.own_tables(true)))
      AND relrewrite = 0
$$;
COMMENT ON FUNCTION unpublish_tables IS 'Internal: makes logical decoding pass over the extension''s tables.';

CREATE OR REPLACE FUNCTION guard_table() RETURNS trigger
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_bridge_guard_table';
COMMENT ON FUNCTION guard_table IS 'Internal: refuses a change that does not come from a superuser or the extension.';

DO $$
DECLARE
    name text;
    place record;
BEGIN
    -- Any role's dump has a COPY into dumped_streams, which is harmless as long as it has no rows.
    FOR name IN SELECT relname FROM cdc_bridge.own_tables() ORDER BY 1 LOOP
        EXECUTE format(
            'CREATE OR REPLACE TRIGGER guard_table BEFORE %s ON cdc_bridge.%I FOR EACH %s
             EXECUTE FUNCTION cdc_bridge.guard_table()',
            CASE name WHEN 'dumped_streams' THEN 'INSERT' ELSE 'INSERT OR UPDATE OR DELETE OR TRUNCATE' END,
            name, CASE name WHEN 'dumped_streams' THEN 'ROW' ELSE 'STATEMENT' END);
        EXECUTE format('ALTER TABLE cdc_bridge.%I ENABLE ALWAYS TRIGGER guard_table', name);
    END LOOP;

    -- ANALYZE would copy values into pg_statistic, where row security does not hide them and
    -- drop_stream does not remove them.  The tables with row security are those that hold secrets.
    FOR place IN
        SELECT attrelid, attnum, relname, attname
        FROM cdc_bridge.own_tables() JOIN pg_catalog.pg_attribute ON attrelid = oid
        WHERE attnum > 0 AND NOT attisdropped AND (relrowsecurity OR (relname, attname) IN (
            ('rejected_rows', 'row_data'), ('rejected_rows', 'error'),
            ('stream_states', 'error_detail'), ('binlog_prepared', 'changes'),
            ('binlog_tables', 'progress')))
    LOOP
        EXECUTE format('ALTER TABLE cdc_bridge.%I ALTER %I SET STATISTICS 0', place.relname, place.attname);
        DELETE FROM pg_catalog.pg_statistic WHERE (starelid, staattnum) = (place.attrelid, place.attnum);
    END LOOP;
END
$$;

SELECT cdc_bridge.unpublish_tables();
