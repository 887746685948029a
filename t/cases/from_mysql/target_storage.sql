-- A target that does not commit with the position is refused, also a partition and also later.
CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE part (id int PRIMARY KEY);
-- pg: CREATE SCHEMA shop; CREATE TABLE shop.part (id int) PARTITION BY RANGE (id); CREATE SCHEMA leaves; CREATE UNLOGGED TABLE leaves.low PARTITION OF shop.part FOR VALUES FROM (0) TO (10)
-- pg: CREATE FOREIGN DATA WRAPPER w; CREATE SERVER v FOREIGN DATA WRAPPER w; CREATE FOREIGN TABLE leaves.far PARTITION OF shop.part DEFAULT SERVER v
-- holds in pg: SELECT count(*) = 2 FROM cdc_bridge.check_stream('$URL', direction => 'from_mysql') WHERE severity = 'error' AND message ~ 'leaves.low is unlogged|leaves.far is a foreign table'
-- pg: ALTER TABLE leaves.low SET LOGGED; DROP FOREIGN TABLE leaves.far
-- start
INSERT INTO part VALUES (1); INSERT INTO t VALUES (1);
-- sync
-- pg: ALTER TABLE leaves.low SET UNLOGGED
INSERT INTO part VALUES (2);
-- fails: leaves.low unlogged LOGGED
-- pg: ALTER TABLE leaves.low SET LOGGED; SELECT cdc_bridge.start_stream('s')
-- sync
-- pg: ALTER TABLE shop.t SET UNLOGGED
INSERT INTO t VALUES (2);
-- fails: shop.t unlogged
-- holds in pg: SELECT count(*) = 1 FROM shop.t
-- pg: ALTER TABLE shop.t SET LOGGED; SELECT cdc_bridge.start_stream('s')
