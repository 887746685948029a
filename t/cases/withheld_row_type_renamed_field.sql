-- A withheld column of an unstreamed table is renamed, and a streamed column has that row type.
CREATE TABLE users (id int PRIMARY KEY, ssn text);
CREATE TABLE log (id int PRIMARY KEY, old_row users);
INSERT INTO log VALUES (1, ROW(1, 'SSN-1'));
-- create: tables => '{log}', options => '{"exclude_columns": "users.ssn"}'
-- sync
-- never sent: SSN-
ALTER TABLE users RENAME ssn TO tax_id;
INSERT INTO log VALUES (2, ROW(2, 'SSN-2'));
-- sync
-- pg: SELECT cdc_bridge.stop_stream('s')
-- pg: SELECT cdc_bridge.start_stream('s')
-- sync
-- never sent: SSN-
