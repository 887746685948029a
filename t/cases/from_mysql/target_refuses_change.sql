-- Where a user's addition refuses a schema change, the error names the table and a way out that works.
CREATE TABLE actor (id int PRIMARY KEY, name varchar(45)); INSERT INTO actor VALUES (1, 'a');
-- start
-- pg: ALTER TABLE shop.actor ADD g text GENERATED ALWAYS AS (upper(name)) STORED, ADD note text; UPDATE shop.actor SET note = 'mine'
ALTER TABLE actor MODIFY name varchar(100);
-- fails: shop.actor generated start_stream
-- pg: ALTER TABLE shop.actor ALTER g DROP EXPRESSION; SELECT cdc_bridge.start_stream('s')
-- sync
ALTER TABLE actor ADD note text;
-- fails: shop.actor note RENAME
-- pg: ALTER TABLE shop.actor RENAME note TO remark; SELECT cdc_bridge.start_stream('s')
-- sync
-- holds in pg: SELECT remark = 'mine' AND note IS NULL FROM shop.actor
-- A fresh copy's rows can be refused too.
-- pg: ALTER TABLE shop.actor ADD CONSTRAINT short CHECK (name = 'b') NOT VALID; SELECT cdc_bridge.resync('s', 'actor')
-- fails: shop.actor short start_stream
