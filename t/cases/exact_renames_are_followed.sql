-- Changes that invalidate no streamed table still reach its shape.
CREATE TYPE e AS ENUM ('a'); CREATE TABLE t (id int PRIMARY KEY, v e); CREATE INDEX i ON t (v);
CREATE TABLE parts (id int) PARTITION BY RANGE (id); CREATE TABLE part PARTITION OF parts DEFAULT;
-- start
ALTER INDEX i RENAME TO j;
-- holds in mysql: SELECT count(*) = 1 FROM information_schema.statistics WHERE table_schema = database() AND index_name LIKE 'j%'
ALTER TYPE e RENAME TO e2;
-- holds in pg: SELECT count(*) = 1 FROM cdc_bridge.column_map WHERE source_type = 'public.e2'
ALTER TABLE part REPLICA IDENTITY FULL;
-- holds in pg: SELECT count(*) = 2 FROM cdc_bridge.verify('s')
-- copies: 2
