-- Copies of an excluded table get a column before the stream has seen them.
CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE vault (id int PRIMARY KEY, pin text); INSERT INTO vault VALUES (1, 'PIN-1');
-- create: exclude => '{vault}'
-- sync
-- pg: SELECT cdc_bridge.stop_stream('s')
CREATE TABLE vault2 LIKE vault; ALTER TABLE vault2 ADD note text; INSERT INTO vault2 SELECT *, NULL FROM vault;
CREATE TABLE vault3 AS SELECT * FROM vault; ALTER TABLE vault3 ADD n int;
CREATE TABLE t2 LIKE t; INSERT INTO t2 VALUES (1);
-- pg: SELECT cdc_bridge.start_stream('s')
-- sync
-- holds in pg: SELECT string_agg(table_name, ' ' ORDER BY table_name) = 't t2' FROM cdc_bridge.table_status
-- never sent: PIN-
