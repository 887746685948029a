-- A copy's withheld column is renamed before the stream has seen the copy.
CREATE TABLE users (id int PRIMARY KEY, ssn text); INSERT INTO users VALUES (1, 'SSN-1');
-- create: options => '{"exclude_columns": "users.ssn"}'
-- sync
-- pg: SELECT cdc_bridge.stop_stream('s')
CREATE TABLE backup LIKE users; INSERT INTO backup SELECT * FROM users;
ALTER TABLE backup RENAME COLUMN ssn TO old_ssn;
CREATE TABLE backup2 AS SELECT * FROM users; ALTER TABLE backup2 CHANGE ssn c3 text;
-- pg: SELECT cdc_bridge.start_stream('s')
-- sync
-- holds in pg: SELECT count(*) = 3 FROM cdc_bridge.table_status WHERE rows_copied = 1
-- never sent: SSN-
