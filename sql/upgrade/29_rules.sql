
-- 0.1.0 kept the rules for MySQL's tables apart, by name.  Now all rules go by the source's ids.
-- Under a publication of all tables, UPDATE needs the old keys.
ALTER TABLE table_rules ADD table_id text;
UPDATE table_rules SET table_id = relid::oid;
ALTER TABLE table_rules DROP CONSTRAINT table_rules_pkey;
ALTER TABLE table_rules ALTER relid DROP NOT NULL;
INSERT INTO table_rules (stream, table_id, added, removed, target, resync) TABLE binlog_table_rules;
ALTER TABLE table_rules ADD PRIMARY KEY (stream, table_id);
COMMENT ON COLUMN table_rules.table_id IS 'What the source knows the table by: an OID, or else its name.';
COMMENT ON COLUMN table_rules.relid IS 'The table, if it is in this database.';

ALTER TABLE column_rules ADD table_id text;
UPDATE column_rules SET table_id = relid::oid;
ALTER TABLE column_rules DROP CONSTRAINT column_rules_pkey;
ALTER TABLE column_rules ALTER relid DROP NOT NULL, ALTER attnum DROP NOT NULL, ALTER attnum TYPE text;
ALTER TABLE column_rules RENAME attnum TO column_id;
INSERT INTO column_rules (stream, table_id, column_id, target_name, target_type, unfit_values)
TABLE binlog_column_rules;
ALTER TABLE column_rules ADD PRIMARY KEY (stream, table_id, column_id);

ALTER TABLE table_states ADD table_id text;
UPDATE table_states SET table_id = CASE direction WHEN 'to_mysql' THEN relid::text ELSE table_name END
FROM streams WHERE name = stream;
ALTER TABLE table_states ALTER table_id SET NOT NULL;

-- The view must let go of the old table.  It gets its real definition with the routines.
CREATE OR REPLACE VIEW streamed_tables AS SELECT * FROM table_states;
DROP TABLE binlog_table_rules, binlog_column_rules;
