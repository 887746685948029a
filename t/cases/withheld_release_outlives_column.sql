-- The release of a column outlives it, and lets out the withheld column that takes its name.
CREATE TABLE users (id int PRIMARY KEY, ssn text); INSERT INTO users VALUES (1, 'SSN-1');
-- create: options => '{"exclude_columns": "users.ssn"}'
-- sync
CREATE TABLE people (id int PRIMARY KEY, ssn text);
-- sync
-- pg: SELECT cdc_bridge.set_column('s', 'people', 'ssn', target_name => 'ssn')
-- sync
DROP TABLE people;
-- sync
ALTER TABLE users RENAME TO people;
INSERT INTO people VALUES (2, 'SSN-2');
-- sync
-- never sent: SSN-
