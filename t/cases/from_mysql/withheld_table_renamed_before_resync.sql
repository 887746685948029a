-- An excluded table and a table with a withheld column are renamed, and resync passes over that.
CREATE TABLE users (id int PRIMARY KEY, ssn text); INSERT INTO users VALUES (1, 'SSN-1');
CREATE TABLE vault (id int PRIMARY KEY, pin text); INSERT INTO vault VALUES (1, 'PIN-1');
-- create: exclude => '{vault}', options => '{"exclude_columns": "users.ssn"}'
-- sync
-- pg: SELECT cdc_bridge.stop_stream('s')
RENAME TABLE users TO people, vault TO safe;
-- pg: SELECT cdc_bridge.resync('s')
-- pg: SELECT cdc_bridge.start_stream('s')
-- sync
-- never sent: SSN- PIN-
