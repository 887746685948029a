-- No later change lets two streams fill one table, or a table and its partition.
CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE part (id int PRIMARY KEY); INSERT INTO t VALUES (1);
CREATE DATABASE other; CREATE TABLE other.mine (id int PRIMARY KEY); CREATE TABLE other.spare (id int PRIMARY KEY);
-- pg: CREATE SCHEMA shop; CREATE TABLE shop.part (id int PRIMARY KEY) PARTITION BY RANGE (id); CREATE TABLE shop.low PARTITION OF shop.part DEFAULT
-- create: options => '{"replace_existing": true}'
-- sync
-- pg: SELECT cdc_bridge.create_stream('two', replace('$URL', '/shop', '/other'), exclude => '{spare}', direction => 'from_mysql', options => '{"target_schema": "shop", "replace_existing": true}')
-- pg: SELECT cdc_bridge.wait_for_sync('two')
-- error in pg: SELECT cdc_bridge.add_table('two', 'spare', target => 't')
-- error in pg: SELECT cdc_bridge.add_table('two', 'spare', target => 'low')
INSERT INTO other.mine VALUES (7);
RENAME TABLE t TO mine;
-- fails: shop.mine already receives "two"
-- pg: SELECT cdc_bridge.add_table('s', 'mine', target => 't')
-- sync
CREATE TABLE other.t (id int PRIMARY KEY);
-- holds in pg: SELECT state = 'failed' AND last_error ~ 'shop.t already receives table mine of stream "s"' FROM cdc_bridge.stream_status WHERE name = 'two'
-- holds in pg: SELECT (SELECT sum(id) FROM shop.t) = 1 AND (SELECT sum(id) FROM shop.mine) = 7
-- pg: ALTER TABLE shop.part ATTACH PARTITION shop.mine FOR VALUES FROM (5) TO (10)
TRUNCATE part;
-- fails: shop.part shares shop.mine "two"
-- holds in pg: SELECT sum(id) = 7 FROM shop.mine
-- pg: SELECT cdc_bridge.stop_stream('two'); SELECT cdc_bridge.remove_table('two', 'mine'); SELECT cdc_bridge.start_stream('s')
-- holds in pg: SELECT count(*) = 0 FROM shop.part
