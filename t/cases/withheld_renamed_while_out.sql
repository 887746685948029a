-- A withheld column is renamed while its table is out of the stream.
CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE users (id int PRIMARY KEY, ssn text);
INSERT INTO users VALUES (1, 'SSN-1');
-- create: options => '{"exclude_columns": "users.ssn"}'
-- sync
-- pg: SELECT cdc_bridge.remove_table('s', 'users')
-- sync
ALTER TABLE users RENAME ssn TO tax_id;
-- sync
-- pg: SELECT cdc_bridge.add_table('s', 'users')
-- sync
-- never sent: SSN-
