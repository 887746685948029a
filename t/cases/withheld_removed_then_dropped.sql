-- A held-back copy of a removed table stays back when the original is dropped.
-- The calls of tidy_rules only spare the wait for the supervisor's.
CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE vault (id int PRIMARY KEY, pin text);
-- start
-- pg: SELECT cdc_bridge.remove_table('s', 'vault')
-- sync
INSERT INTO vault VALUES (1, 'PIN-1');
CREATE TABLE vault_copy AS TABLE vault;
-- sync
-- never sent: PIN-
DROP TABLE vault;
-- sync
-- pg: SELECT cdc_bridge.tidy_rules('s')
INSERT INTO t VALUES (1);
-- sync
-- holds in pg: SELECT cdc_bridge.tidy_rules('s') IS NOT NULL AND NOT EXISTS (SELECT FROM cdc_bridge.table_rules)
-- pg: SELECT cdc_bridge.stop_stream('s')
-- pg: SELECT cdc_bridge.start_stream('s')
-- sync
-- never sent: PIN-
