-- A withheld column under a new name, in new columns and keys, and within other types.
CREATE TABLE users (id int PRIMARY KEY, ssn text); INSERT INTO users VALUES (1, 'SSN-1');
CREATE TABLE forms (id int PRIMARY KEY, ssn text); INSERT INTO forms VALUES (1, 'blank');
CREATE TYPE wrapper AS (person users); CREATE DOMAIN wrappers AS wrapper[];
CREATE TABLE audit (id int PRIMARY KEY, old_rows wrappers); INSERT INTO audit SELECT 1, ARRAY[ROW(users)::wrapper] FROM users;
-- create: options => '{"exclude_columns": "users.ssn"}'
-- sync
ALTER TABLE users RENAME ssn TO tax_id;
BEGIN; CREATE TABLE people AS TABLE users; DROP TABLE users CASCADE; COMMIT;
ALTER TABLE people RENAME tax_id TO code;
ALTER TABLE audit ADD "SSN" text DEFAULT 'SSN-2';
CREATE TABLE lookup (code text PRIMARY KEY, id int); INSERT INTO lookup VALUES ('SSN-3', 1);
DROP TABLE forms; CREATE TABLE forms (id int PRIMARY KEY, ssn text); INSERT INTO forms VALUES (2, 'new');
-- sync
-- holds in mysql: SELECT ssn = 'new' FROM forms
-- holds in pg: SELECT array_agg(concat_ws('.', table_name, column_name) ORDER BY table_name, column_name) = '{public.audit.SSN, public.lookup.code, public.lookup, public.people.code}' FROM cdc_bridge.withheld
-- mysql: DROP DATABASE shop; CREATE DATABASE shop
-- pg: SELECT cdc_bridge.resync('s')
-- sync
-- holds in mysql: SELECT ssn = 'new' FROM forms
-- never sent: SSN-
SELECT substring(hint FROM 'SELECT.*') FROM cdc_bridge.withheld ORDER BY column_name \gexec
-- check
