CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE users (id int PRIMARY KEY, ssn text); INSERT INTO users VALUES (1, 'SSN-1');
-- create: options => '{"exclude_columns": "users.ssn"}'
-- sync
-- pg: SELECT cdc_bridge.remove_table('s', 'users')
-- sync
-- pg: SELECT cdc_bridge.stop_stream('s')
ALTER TABLE users RENAME COLUMN ssn TO tax_id;
-- pg: SELECT cdc_bridge.add_table('s', 'users')
-- pg: SELECT cdc_bridge.start_stream('s')
-- sync
-- never sent: SSN-
