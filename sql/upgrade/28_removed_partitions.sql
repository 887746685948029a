
-- In 0.1.0, remove_table had no effect on a partition once an ancestor was streamed.  Now it leaves
-- the partition out, which must not happen to one that is being streamed.
UPDATE table_rules r SET removed = false
WHERE removed AND EXISTS (
    SELECT FROM pg_catalog.pg_partition_ancestors(r.relid) a
    JOIN table_states t ON t.stream = r.stream AND t.relid = a.relid::oid
    WHERE a.relid <> r.relid);
