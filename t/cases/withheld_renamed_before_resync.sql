-- A withheld column is renamed while the stream is stopped, and resync passes over that.
CREATE TABLE users (id int PRIMARY KEY, ssn text);
INSERT INTO users VALUES (1, 'SSN-1');
-- create: options => '{"exclude_columns": "users.ssn"}'
-- sync
-- pg: SELECT cdc_bridge.stop_stream('s')
ALTER TABLE users RENAME ssn TO tax_id;
-- pg: SELECT cdc_bridge.resync('s')
-- pg: SELECT cdc_bridge.start_stream('s')
-- sync
-- never sent: SSN-
