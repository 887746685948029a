
-- The settings are those under which the stream writes values, for the defaults' sake.
CREATE OR REPLACE FUNCTION cutover(name text, dry_run boolean DEFAULT false)
RETURNS TABLE (object text, outcome text, detail text)
SET search_path = pg_catalog, pg_temp SET DateStyle = 'ISO, MDY' SET IntervalStyle = postgres
SET TimeZone = 'UTC' SET extra_float_digits = 1 SET bytea_output = hex
SET quote_all_identifiers = off SET jit = off
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_bridge_cutover';
COMMENT ON FUNCTION cutover IS 'Drains a stream, makes its target fit to take writes, and ends it for good.';

CREATE OR REPLACE FUNCTION cutover_omissions(tables oid[]) RETURNS TABLE (object text, detail text)
SET search_path = pg_catalog, pg_temp STABLE LANGUAGE sql AS $$
    WITH RECURSIVE streamed AS (
        SELECT oid AS relid, oid::regclass AS name, relkind, relispartition, relrowsecurity,
               NOT relispartition OR NOT EXISTS (
                   SELECT FROM pg_partition_ancestors(oid) a
                   WHERE a.relid <> oid AND a.relid::oid = ANY ($1)) AS is_top
        FROM pg_class WHERE oid = ANY ($1)
    ), columns AS (
        SELECT s.name, a.* FROM streamed s JOIN pg_attribute a ON attrelid = relid
        WHERE is_top AND attnum > 0 AND NOT attisdropped
    ), types (name, attname, type) AS (
        SELECT name, attname, atttypid FROM columns
        UNION
        SELECT name, attname, typbasetype FROM types JOIN pg_type t ON t.oid = type AND typtype = 'd'
    ), readers (relid) AS (
        SELECT relid FROM streamed
        UNION
        SELECT r.ev_class FROM readers
        JOIN pg_depend d ON refclassid = 'pg_class'::regclass AND refobjid = relid
        JOIN pg_rewrite r ON classid = 'pg_rewrite'::regclass AND r.oid = objid AND r.ev_type = '1'
    )
    SELECT format('trigger %I of %s', tgname, name), pg_get_triggerdef(t.oid)
    FROM streamed JOIN pg_trigger t ON tgrelid = relid
    WHERE NOT tgisinternal AND (is_top OR tgparentid = 0)
    UNION ALL
    SELECT format('%s %I of %s', CASE contype WHEN 'c' THEN 'check' ELSE 'foreign key' END,
                  conname, name), pg_get_constraintdef(k.oid)
    FROM streamed JOIN pg_constraint k ON conrelid = relid
    WHERE CASE WHEN is_top THEN contype = 'c' ELSE contype IN ('c', 'f') AND coninhcount = 0 END
    UNION ALL
    SELECT format('index %s of %s', indexrelid::regclass, name), pg_get_indexdef(indexrelid)
    FROM streamed JOIN pg_index ON indrelid = relid JOIN pg_class i ON i.oid = indexrelid
    WHERE NOT is_top AND NOT i.relispartition
    UNION ALL
    SELECT format('check %I on column %I of %s', conname, attname, name), pg_get_constraintdef(k.oid)
    FROM types JOIN pg_constraint k ON contypid = type AND contype = 'c'
    UNION ALL
    SELECT format('enum %s on column %I of %s', type::regtype, attname, name),
           'the target takes any text, not only '
               || string_agg(quote_literal(enumlabel), ', ' ORDER BY enumsortorder)
    FROM types JOIN pg_enum ON enumtypid = type GROUP BY name, attname, type
    UNION ALL
    SELECT format('generated column %I of %s', attname, name),
           'the target does not compute ' || pg_get_expr(adbin, adrelid)
    FROM columns JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum) WHERE attgenerated <> ''
    UNION ALL
    SELECT format('policy %I of %s', polname, name),
           concat_ws(' ', 'USING ' || pg_get_expr(polqual, polrelid),
                     'WITH CHECK ' || pg_get_expr(polwithcheck, polrelid))
    FROM streamed JOIN pg_policy ON polrelid = relid
    UNION ALL
    SELECT format('row security of %s', name), 'MySQL shows every row to whoever may read the table'
    FROM streamed WHERE relrowsecurity
    UNION ALL
    SELECT format('rule %I of %s', rulename, name), pg_get_ruledef(r.oid)
    FROM streamed JOIN pg_rewrite r ON ev_class = relid
    UNION ALL
    SELECT format('partitioning of %s', name), 'PARTITION BY ' || pg_get_partkeydef(relid)
    FROM streamed WHERE is_top AND relkind = 'p'
    UNION ALL
    SELECT format('%sview %s', CASE relkind WHEN 'm' THEN 'materialized ' END, relid::regclass),
           btrim(pg_get_viewdef(relid))
    FROM readers JOIN pg_class c ON c.oid = relid AND relkind IN ('v', 'm')
    ORDER BY 1
$$;
COMMENT ON FUNCTION cutover_omissions IS 'Internal: what belongs to these tables, and stays behind at a cutover.';
