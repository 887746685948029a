-- A withheld column is renamed while the stream is stopped, and resync passes over that.
CREATE TABLE users (id int PRIMARY KEY, ssn text); INSERT INTO users VALUES (1, 'SSN-1');
-- create: options => '{"exclude_columns": "users.ssn"}'
-- sync
-- pg: SELECT cdc_bridge.stop_stream('s')
CREATE TABLE a_backup AS SELECT id, ssn FROM users LIMIT 0; DROP TABLE a_backup;
ALTER TABLE users RENAME COLUMN ssn TO tax_id; CREATE TABLE a_backup AS SELECT * FROM users;
-- pg: SELECT cdc_bridge.resync('s')
-- pg: SELECT cdc_bridge.start_stream('s')
-- sync
-- never sent: SSN-
