-- While the stream is stopped, things are renamed, then copied or altered.
CREATE TABLE users (id int PRIMARY KEY, ssn text); INSERT INTO users VALUES (1, 'SSN-1');
CREATE TABLE vault (id int PRIMARY KEY, pin text); INSERT INTO vault VALUES (1, 'PIN-1');
-- create: exclude => '{vault}', options => '{"exclude_columns": "users.ssn"}'
-- sync
-- pg: SELECT cdc_bridge.stop_stream('s')
ALTER TABLE users RENAME COLUMN ssn TO tax_id; CREATE TABLE backup AS SELECT * FROM users;
RENAME TABLE vault TO safe; ALTER TABLE safe ADD note text;
-- pg: SELECT cdc_bridge.start_stream('s')
-- sync
-- never sent: SSN- PIN-
