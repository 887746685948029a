-- What a draft withholds is renamed before its start.
CREATE TABLE users (id int PRIMARY KEY, ssn text); INSERT INTO users VALUES (1, 'SSN-1');
CREATE TABLE vault (id int PRIMARY KEY, pin text); INSERT INTO vault VALUES (1, 'PIN-1');
CREATE TABLE cards (id int PRIMARY KEY, cvv text, n int); INSERT INTO cards VALUES (1, 'CVV-1', 1);
-- create: exclude => '{vault}', options => '{"exclude_columns": "users.ssn, cards.cvv"}', start => false
ALTER TABLE users RENAME TO people; ALTER TABLE vault RENAME TO safe; ALTER TABLE cards RENAME COLUMN cvv TO c3;
-- pg: SELECT cdc_bridge.start_stream('s')
-- sync
-- never sent: SSN-
-- never sent: PIN-
-- never sent: CVV-
-- holds in pg: SELECT count(*) = 3 FROM cdc_bridge.column_map WHERE column_name IN ('id', 'n')
