
-- What the worker of a stream from MySQL calls to store its position and to keep its target tables.

CREATE OR REPLACE FUNCTION store_checkpoint(name text, ending jsonb) RETURNS void
SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
BEGIN
    UPDATE cdc_bridge.checkpoints SET state = ending->'state'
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
COMMENT ON FUNCTION store_checkpoint IS 'Internal: stores a stream''s position in the transaction that applies its rows.';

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

CREATE OR REPLACE FUNCTION refit_actions(relid regclass, model regclass, made jsonb, was_keyless boolean)
RETURNS SETOF text
SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
DECLARE
    key_of text := 'SELECT string_agg(quote_ident(name), '', '' ORDER BY key_position)
                    FROM cdc_bridge.table_columns($1) WHERE key_position > 0';
    old_key text;
    new_key text;
BEGIN
    EXECUTE key_of INTO old_key USING relid;
    EXECUTE key_of INTO new_key USING model;

    -- A primary key that the user gave a table without one stays, as long as its columns do.
    IF was_keyless AND new_key IS NULL THEN
        old_key := NULL;
    END IF;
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
        WHERE o.key_position > 0 AND n.key_position IS NULL AND old_key IS NOT NULL
        UNION ALL
        SELECT format('ADD PRIMARY KEY (%s)', new_key) WHERE new_key <> coalesce(old_key, '');
END
$$;
COMMENT ON FUNCTION refit_actions IS 'Internal: what gives an empty table the columns and the key of another; drops only columns that the bridge made.';

-- Unlike pg_partition_tree, this locks no partition.
CREATE OR REPLACE FUNCTION partitions_of(relid oid) RETURNS SETOF oid
SET search_path = pg_catalog, pg_temp LANGUAGE sql STABLE ROWS 10 AS $$
    WITH RECURSIVE tree (oid) AS (
        SELECT relid
        UNION
        SELECT inhrelid FROM tree JOIN pg_inherits ON inhparent = tree.oid
        JOIN pg_class c ON c.oid = inhrelid AND c.relispartition)
    TABLE tree
$$;
COMMENT ON FUNCTION partitions_of IS 'Internal: a table and its partitions, at any depth.';

-- A table that remove_table has named is free at once, even while its stream is stopped.
CREATE OR REPLACE FUNCTION other_claims(claimant text, relid oid)
RETURNS TABLE (stream text, table_name text, target bigint)
SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
        SELECT t.stream, t.shape->>'name', (t.progress->>'target')::bigint
        FROM cdc_bridge.binlog_tables t
        WHERE t.progress->>'target' = ANY (ARRAY(
                  SELECT cdc_bridge.partitions_of(relid)::text
                  UNION SELECT pg_partition_ancestors(relid)::oid::text))
          AND t.stream IS DISTINCT FROM claimant
          AND NOT EXISTS (SELECT FROM cdc_bridge.table_rules r
                          WHERE r.stream = t.stream AND r.table_id = t.shape->>'name' AND r.removed);
END
$$;
COMMENT ON FUNCTION other_claims IS 'Internal: the tables of other streams whose targets share rows with this table.';

CREATE OR REPLACE FUNCTION has_additions(relid oid, made jsonb, was_keyless boolean) RETURNS boolean
SET search_path = pg_catalog, pg_temp LANGUAGE sql STABLE AS $$
    SELECT relacl IS NOT NULL OR relispartition
        OR EXISTS (SELECT FROM pg_depend d WHERE refclassid = c.tableoid AND refobjid = c.oid
                   AND (deptype = 'n' OR classid NOT IN (c.tableoid, 'pg_type'::regclass, 'pg_constraint'::regclass)))
        OR EXISTS (SELECT FROM cdc_bridge.table_columns(relid) WHERE NOT made ? name)
        OR EXISTS (SELECT FROM pg_index WHERE indrelid = relid AND (was_keyless OR NOT indisprimary)
                   AND starts_with(obj_description(indexrelid, 'pg_class'), 'Made by cdc_bridge') IS NOT TRUE)
    FROM pg_class c WHERE oid = relid
$$;
COMMENT ON FUNCTION has_additions IS 'Internal: whether users have added anything to a table that the bridge made.';

CREATE OR REPLACE FUNCTION record_divergence(name text, finding jsonb) RETURNS void
SET search_path = pg_catalog, pg_temp LANGUAGE sql AS $$
    SELECT cdc_bridge.record_event(name, 'diverged', finding)
    WHERE (SELECT kind FROM cdc_bridge.events
           WHERE stream = name AND kind IN ('diverged', 'copy_finished')
             AND detail->'table_name' = finding->'table_name'
             AND created_at > clock_timestamp() - interval '1 hour'
           ORDER BY id DESC LIMIT 1) IS DISTINCT FROM 'diverged'
$$;
COMMENT ON FUNCTION record_divergence IS 'Internal: adds the event diverged, unless the table has had it within an hour and since its last copy.';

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
