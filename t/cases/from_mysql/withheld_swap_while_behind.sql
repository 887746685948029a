-- The usual rebuild by hand renames the withheld column in the new table.
CREATE TABLE users (id int PRIMARY KEY, ssn text); INSERT INTO users VALUES (1, 'SSN-1');
-- create: options => '{"exclude_columns": "users.ssn"}'
-- sync
-- pg: SELECT cdc_bridge.stop_stream('s')
CREATE TABLE users_new LIKE users; ALTER TABLE users_new RENAME COLUMN ssn TO tax_id; INSERT INTO users_new SELECT * FROM users;
RENAME TABLE users TO users_old, users_new TO users; DROP TABLE users_old;
-- pg: SELECT cdc_bridge.start_stream('s')
-- sync
-- never sent: SSN-
