-- add_table, remove_table and set_column, on a draft.
\pset tuples_only on
\pset format unaligned
\set url '''mysql://u@localhost/d?socket=absent.sock'''
SET client_min_messages = error;
CREATE EXTENSION cdc_bridge;
CREATE SCHEMA sales;
CREATE TABLE orders (id int PRIMARY KEY, note text, "Total Due" numeric);
CREATE TABLE sales.orders (id int PRIMARY KEY);
CREATE TABLE "Album" (id int PRIMARY KEY);
CREATE TABLE log (id int PRIMARY KEY) PARTITION BY RANGE (id);
CREATE TABLE log_1 PARTITION OF log DEFAULT;
CREATE UNLOGGED TABLE scratch (id int PRIMARY KEY);
CREATE VIEW tables AS SELECT table_name, target_table FROM cdc_bridge.table_status ORDER BY 2;
CREATE VIEW rules AS SELECT relid, added, removed, target, resync FROM cdc_bridge.table_rules
ORDER BY relid::oid;
SELECT cdc_bridge.create_stream('s', :url, '{public.orders, log}', start => false);

-- Names are SQL's, found by the caller's search_path.
SELECT cdc_bridge.add_table('s', ' "Album" ', '`albums`');
SET search_path = sales;
SELECT cdc_bridge.add_table('s', 'ORDERS');
RESET search_path;
TABLE tables;

SELECT cdc_bridge.add_table('s', 'Album');
SELECT cdc_bridge.add_table('s', 'nowhere.orders');
SELECT cdc_bridge.add_table('s', 'orders; DROP TABLE orders');
SELECT cdc_bridge.add_table('s', 'tables');
SELECT cdc_bridge.add_table('s', 'log_1');
SELECT cdc_bridge.add_table('s', 'scratch');
SELECT cdc_bridge.add_table('s', 'cdc_bridge.secrets');
SELECT cdc_bridge.add_table('s', 'pg_authid');
\set VERBOSITY terse
SELECT cdc_bridge.add_table('s', 'sales.orders', 'orders');
SELECT cdc_bridge.add_table('s', 'sales.orders', '');
SELECT cdc_bridge.add_table('s', 'sales.orders', '_cdc_bridge_tables');
SELECT cdc_bridge.set_column('s', 'orders', 'note', 'ID');
\set VERBOSITY default

-- A table that comes back keeps its name at the target, and is copied again.
SELECT cdc_bridge.remove_table('s', 'public."Album"');
SELECT cdc_bridge.remove_table('s', '"Album"');
SELECT cdc_bridge.remove_table('s', 'log_1');
TABLE tables;
SELECT cdc_bridge.add_table('s', '"Album"');
TABLE rules;

-- Overrides add up, until they are reset.
SELECT cdc_bridge.set_column('s', 'orders', '"Total Due"', 'total');
SELECT cdc_bridge.set_column('s', 'orders', 'Total Due', target_type => ' numeric( 12 , 2 )');
SELECT cdc_bridge.set_column('s', 'orders', 'NOTE', 'remark', unfit_values => ' Nearest');
SELECT attname, target_name, target_type, unfit_values
FROM cdc_bridge.column_rules JOIN pg_attribute ON attnum::text = column_id WHERE attrelid = relid ORDER BY attnum;
SELECT cdc_bridge.set_column('s', 'orders', 'note', target_type => 'varchar(9)', reset => true);
SELECT column_name, target_name, target_type FROM cdc_bridge.column_map WHERE table_name = 'public.orders';

SELECT cdc_bridge.set_column('s', 'orders', 'note');
SELECT cdc_bridge.set_column('s', 'orders', 'notes', 'x');
SELECT cdc_bridge.set_column('s', 'orders', 'ctid', 'x');
SELECT cdc_bridge.set_column('s', 'orders', 'note', target_type => 'TEXT, DROP COLUMN id');
SELECT cdc_bridge.set_column('s', 'orders', 'note', target_type => 'date');
SELECT cdc_bridge.set_column('s', 'orders', 'note', unfit_values => 'nul');
SELECT cdc_bridge.set_column('s', 'log_1', 'id', 'x');

-- Excluded columns are checked too.
\set VERBOSITY terse
SET client_min_messages = warning;
SELECT cdc_bridge.alter_stream('s', options => '{"exclude_columns": "public.orders.id"}');
SELECT cdc_bridge.alter_stream('s', options => '{"exclude_columns": "*.note, *.nite"}');
SET client_min_messages = error;
\set VERBOSITY default

-- Two faults of one table can be mended one after the other.
CREATE TABLE twins (id int PRIMARY KEY, a int, "A" int, b int, "B" int);
SELECT cdc_bridge.set_column('s', 'twins', '"A"', 'a2');
SELECT cdc_bridge.set_column('s', 'twins', '"B"', 'b2');
SELECT cdc_bridge.add_table('s', 'twins');
SELECT string_agg(target_name, ' ') FROM cdc_bridge.column_map WHERE table_name = 'public.twins';

-- A dropped table's rules go.
DROP TABLE twins, "Album";
SELECT cdc_bridge.add_table('s', 'orders');
TABLE rules;
SELECT DISTINCT relid FROM cdc_bridge.column_rules;

-- With a publication, that says which tables there are.
CREATE PUBLICATION few FOR TABLE orders;
SELECT cdc_bridge.create_stream('p', :url, publication => 'FEW', start => false);
SELECT cdc_bridge.add_table('p', 'sales.orders');
SELECT cdc_bridge.add_table('p', 'orders', 'purchases');
SELECT table_name, target_table FROM cdc_bridge.table_status WHERE stream = 'p';

DROP EXTENSION cdc_bridge CASCADE;
DROP PUBLICATION few;
DROP TABLE orders, log, scratch;
DROP SCHEMA sales CASCADE;
