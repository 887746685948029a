
-- What each stream keeps back, and how rules follow MySQL's tables through renames.

CREATE OR REPLACE FUNCTION release_hint(stream text, table_name text, column_name text) RETURNS text
IMMUTABLE SET search_path = pg_catalog, pg_temp LANGUAGE sql AS $$
    SELECT CASE WHEN $3 IS NULL THEN format('To send it: SELECT cdc_bridge.add_table(%L, %L);', $1, $2)
                ELSE format('To send it: SELECT cdc_bridge.set_column(%L, %L, %L, target_name => %L);',
                            $1, $2, quote_ident($3), $3) END
$$;
COMMENT ON FUNCTION release_hint IS 'Internal: the call that names a withheld table or column.';

CREATE OR REPLACE FUNCTION record_withheld(stream text, notes jsonb) RETURNS void
SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
DECLARE
    note cdc_bridge.withholdings;
    earlier cdc_bridge.withholdings;
BEGIN
    FOR note IN SELECT * FROM jsonb_populate_recordset(NULL::cdc_bridge.withholdings, notes) LOOP
        note.stream := $1;
        DELETE FROM cdc_bridge.withholdings w WHERE w.stream = $1 AND w.key = note.key
        RETURNING * INTO earlier;
        CONTINUE WHEN note.state = 'none';
        INSERT INTO cdc_bridge.withholdings SELECT note.*;
        IF note.reason IS NOT NULL AND note.reason IS DISTINCT FROM earlier.reason THEN
            PERFORM cdc_bridge.record_event($1, 'withheld', jsonb_build_object(
                'table_name', note.table_name, 'column_name', note.column_name, 'reason', note.reason,
                'hint', cdc_bridge.release_hint($1, note.table_name, note.column_name)));
        END IF;
    END LOOP;
END
$$;
COMMENT ON FUNCTION record_withheld IS 'Internal: records a worker''s notes on what is withheld.';

CREATE OR REPLACE VIEW withheld AS
SELECT stream, table_name, column_name, coalesce(reason, 'a rule matches it') AS reason,
       CASE WHEN reason IS NOT NULL THEN release_hint(stream, table_name, column_name) END AS hint
FROM withholdings w
WHERE state IN ('excluded', 'suspected')
  AND (starts_with(key, 'table ') OR starts_with(key, 'column ') AND (
      EXISTS (SELECT FROM streamed_tables t JOIN column_states c USING (stream, relid)
              JOIN streams s ON s.name = t.stream AND s.direction = 'to_mysql'
              JOIN pg_attribute a ON a.attrelid = t.relid AND a.attname = w.column_name
              WHERE t.stream = w.stream AND t.table_name = w.table_name
                AND NOT c.columns @> jsonb_build_array(jsonb_build_object('column_name', a.attname)))
      OR EXISTS (SELECT FROM binlog_tables t
                 WHERE t.stream = w.stream AND t.shape @> jsonb_build_object(
                     'database', NULL, 'name', w.table_name, 'fields', jsonb_build_array(
                         jsonb_build_object('name', w.column_name, 'target_name', NULL))))
      OR EXISTS (SELECT FROM withholdings h
                 WHERE (h.stream, h.table_name, h.state) = (w.stream, w.table_name, 'suspected')
                   AND starts_with(h.key, 'table '))));
COMMENT ON VIEW withheld IS 'The tables and columns that each stream keeps back, and why.';

-- A rule that the user gave for the new name stands.  With keep, the old name keeps its rules too,
-- for the table that takes it next; its target is then not passed on, as two tables cannot share one.
CREATE OR REPLACE FUNCTION rename_table_rules(stream text, old_name text, new_name text, keep boolean)
RETURNS void SET search_path = pg_catalog, pg_temp LANGUAGE sql AS $$
    INSERT INTO cdc_bridge.table_rules AS r (stream, table_id, added, removed, target, resync)
    SELECT $1, $3, added, removed, CASE WHEN NOT keep THEN target END, resync
    FROM cdc_bridge.table_rules WHERE stream = $1 AND table_id = $2
    ON CONFLICT (stream, table_id) DO UPDATE
    SET added = r.added OR (excluded.added AND NOT r.removed),
        removed = r.removed OR (excluded.removed AND NOT r.added),
        target = coalesce(r.target, excluded.target);

    INSERT INTO cdc_bridge.column_rules
    SELECT (jsonb_populate_record(r, jsonb_build_object('table_id', $3))).*
    FROM cdc_bridge.column_rules r WHERE stream = $1 AND table_id = $2
    ON CONFLICT DO NOTHING;

    DELETE FROM cdc_bridge.table_rules WHERE stream = $1 AND table_id = $2 AND NOT keep;
    DELETE FROM cdc_bridge.column_rules WHERE stream = $1 AND table_id = $2 AND NOT keep;
$$;
COMMENT ON FUNCTION rename_table_rules IS 'Internal: passes the rules of a MySQL table on to its new name.';

-- renames maps old names to new ones.  All the old rules go first, since columns can trade names.
CREATE OR REPLACE FUNCTION rename_column_rules(stream text, table_name text, renames jsonb)
RETURNS void SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
DECLARE
    moved cdc_bridge.column_rules[];
BEGIN
    WITH old AS (
        DELETE FROM cdc_bridge.column_rules r
        WHERE r.stream = $1 AND r.table_id = $2 AND renames ? r.column_id
        RETURNING jsonb_populate_record(r, jsonb_build_object('column_id', renames->r.column_id)) AS rule)
    SELECT array_agg(rule) INTO moved FROM old;
    INSERT INTO cdc_bridge.column_rules SELECT * FROM unnest(moved) ON CONFLICT DO NOTHING;
END
$$;
COMMENT ON FUNCTION rename_column_rules IS 'Internal: passes the rules of MySQL columns on to their new names.';
