
-- What the worker of a stream from MySQL calls to store its position and to keep its target tables.

CREATE OR REPLACE FUNCTION binlog_commit(name text, ending jsonb) RETURNS void
SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
BEGIN
    UPDATE cdc_bridge.binlog_streams SET state = ending->'state'
    WHERE stream = name AND epoch = (ending->>'epoch')::bigint;
    IF NOT FOUND THEN
        RAISE 'the stream has been dropped, or has another worker' USING ERRCODE = 'object_in_use';
    END IF;
    IF ending ? 'tables' THEN
        DELETE FROM cdc_bridge.binlog_tables t
        USING jsonb_to_recordset(ending->'tables') r (id bigint, progress jsonb)
        WHERE t.stream = name AND t.id = r.id AND r.progress IS NULL;

        INSERT INTO cdc_bridge.binlog_tables AS t
        SELECT name, id, coalesce(shape, 'null'), progress
        FROM jsonb_to_recordset(ending->'tables') r (id bigint, shape jsonb, progress jsonb)
        WHERE progress IS NOT NULL
        ON CONFLICT (stream, id) DO UPDATE
        SET shape = coalesce(nullif(excluded.shape, 'null'), t.shape), progress = excluded.progress;
    END IF;
    IF ending ? 'ended_xids' THEN
        DELETE FROM cdc_bridge.binlog_prepared
        WHERE stream = name AND ending->'ended_xids' ? xid;
    END IF;
END
$$;
COMMENT ON FUNCTION binlog_commit IS 'Internal: stores a stream''s position in the transaction that applies its rows.';

CREATE OR REPLACE FUNCTION table_columns(relid regclass)
RETURNS TABLE (name text, type text, key_position integer, number smallint)
SET search_path = pg_catalog, pg_temp LANGUAGE sql STABLE AS $$
    SELECT attname, format_type(atttypid, atttypmod),
           (SELECT array_position(conkey, attnum) FROM pg_constraint
            WHERE conrelid = relid AND contype = 'p'),
           attnum
    FROM pg_attribute WHERE attrelid = relid AND attnum > 0 AND NOT attisdropped
$$;
COMMENT ON FUNCTION table_columns IS 'Internal: the columns of a table, with their places in its key.';

CREATE OR REPLACE FUNCTION refit_actions(relid regclass, model regclass, made jsonb) RETURNS SETOF text
SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
DECLARE
    key_of text := 'SELECT string_agg(quote_ident(name), '', '' ORDER BY key_position)
                    FROM cdc_bridge.table_columns($1) WHERE key_position > 0';
    old_key text;
    new_key text;
BEGIN
    EXECUTE key_of INTO old_key USING relid;
    EXECUTE key_of INTO new_key USING model;
    RETURN QUERY
        SELECT format('DROP CONSTRAINT %I', conname) FROM pg_constraint
        WHERE conrelid = relid AND contype = 'p' AND old_key IS DISTINCT FROM new_key
        UNION ALL (
        SELECT CASE WHEN o.name IS NULL THEN format('ADD %I %s', name, n.type)
                    WHEN n.name IS NULL THEN format('DROP %I', name)
                    ELSE format('ALTER %1$I TYPE %2$s USING NULL', name, n.type) END
        FROM cdc_bridge.table_columns(relid) o FULL JOIN cdc_bridge.table_columns(model) n USING (name)
        WHERE o.type IS DISTINCT FROM n.type AND (n.name IS NOT NULL OR made ? name)
        ORDER BY n.number)
        UNION ALL
        SELECT format('ALTER %I DROP NOT NULL', name)
        FROM cdc_bridge.table_columns(relid) o JOIN cdc_bridge.table_columns(model) n USING (name)
        WHERE o.key_position > 0 AND n.key_position IS NULL
        UNION ALL
        SELECT format('ADD PRIMARY KEY (%s)', new_key) WHERE new_key <> coalesce(old_key, '');
END
$$;
COMMENT ON FUNCTION refit_actions IS 'Internal: what gives an empty table the columns and the key of another; drops only columns that the bridge made.';

-- An index is known by its comment, which holds what it was made of.
CREATE OR REPLACE FUNCTION match_indexes(relid regclass, wanted jsonb) RETURNS void
SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
DECLARE
    mark constant text := 'Made by cdc_bridge on ';
    parts text;
    index regclass;
    known oid[];
BEGIN
    FOR index, parts IN
        SELECT o.indexrelid, n.parts
        FROM (SELECT indexrelid, obj_description(indexrelid, 'pg_class') AS comment
              FROM pg_index WHERE indrelid = relid) o
        FULL JOIN (SELECT DISTINCT jsonb_array_elements_text(wanted)) n (parts)
            ON o.comment = mark || n.parts
        WHERE o.indexrelid IS NULL OR (n.parts IS NULL AND starts_with(o.comment, mark))
    LOOP
        IF parts IS NULL THEN
            EXECUTE format('DROP INDEX %s', index);
            CONTINUE;
        END IF;
        known := ARRAY(SELECT indexrelid FROM pg_index WHERE indrelid = relid);
        EXECUTE format('CREATE INDEX ON %s (%s)', relid, parts);
        SELECT indexrelid INTO index FROM pg_index WHERE indrelid = relid AND indexrelid <> ALL (known);
        EXECUTE format('COMMENT ON INDEX %s IS %L', index, mark || parts);
    END LOOP;
END
$$;
COMMENT ON FUNCTION match_indexes IS 'Internal: creates the indexes that a table lacks, and drops those that the bridge made and no longer wants.';

CREATE OR REPLACE FUNCTION release_table(relid regclass) RETURNS void
SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
DECLARE
    statement text;
BEGIN
    FOR statement IN
        SELECT format(CASE WHEN i.indexprs IS NOT NULL OR EXISTS (
                               SELECT FROM pg_index u
                               WHERE u.indrelid = relid AND u.indisunique AND u.indkey = i.indkey)
                           THEN 'DROP INDEX %s' ELSE 'COMMENT ON INDEX %s IS NULL' END,
                      i.indexrelid::regclass)
        FROM pg_index i
        WHERE i.indrelid = relid
          AND starts_with(obj_description(i.indexrelid, 'pg_class'), 'Made by cdc_bridge')
        UNION ALL
        SELECT format('COMMENT ON TABLE %s IS NULL', relid) FROM pg_class WHERE oid = relid
    LOOP
        EXECUTE statement;
    END LOOP;
END
$$;
COMMENT ON FUNCTION release_table IS 'Internal: takes the bridge''s marks off a table, and the indexes that only the stream needed.';
