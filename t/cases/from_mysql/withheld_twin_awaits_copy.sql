-- A table that awaits its first copy is not suspected when a twin of it is removed.
CREATE TABLE a (id int PRIMARY KEY, v text); CREATE TABLE b LIKE a; CREATE TABLE c LIKE a;
INSERT INTO a VALUES (1, 'a'); INSERT INTO c VALUES (1, 'c');
-- pg: CREATE SCHEMA mine
-- create: options => '{"target_schema": "mine"}', start => false
-- pg: SELECT cdc_bridge.start_stream('s'); CREATE TABLE mine.a (id int PRIMARY KEY, v text); INSERT INTO mine.a VALUES (7, 'in the way')
-- fails: mine.a
-- pg: DROP TABLE mine.a; SELECT cdc_bridge.remove_table('s', 'b')
-- sync
-- holds in pg: SELECT count(*) = 2 FROM (TABLE mine.a UNION ALL TABLE mine.c) t
-- pg: SELECT cdc_bridge.drop_stream('s')
-- pg: DROP SCHEMA mine CASCADE
-- holds in pg: SELECT count(*) = 0 FROM cdc_bridge.streams
