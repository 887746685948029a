-- While the stream is behind, an ALTER that needs a copy comes before the rename of a withheld column.
CREATE TABLE users (id int PRIMARY KEY, ssn text, n int); INSERT INTO users VALUES (1, 'SSN-1', 1);
-- create: options => '{"exclude_columns": "users.ssn"}'
-- sync
-- pg: SELECT cdc_bridge.stop_stream('s')
ALTER TABLE users MODIFY n varchar(20);
ALTER TABLE users RENAME COLUMN ssn TO tax_id;
RENAME TABLE users TO people;
-- pg: SELECT cdc_bridge.start_stream('s')
-- sync
-- never sent: SSN-
