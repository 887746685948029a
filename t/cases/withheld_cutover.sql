-- Cutover waits for a decision on each table that is held back by mere resemblance.
CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE tmp (id int PRIMARY KEY, name text);
-- create: exclude => '{tmp}'
-- sync
CREATE TABLE tags (id int PRIMARY KEY, name text); INSERT INTO tags VALUES (1, 'x');
CREATE TABLE tmp2 (id int PRIMARY KEY, name text);
-- sync
-- holds in pg: SELECT count(*) = 1 FROM cdc_bridge.cutover('s', dry_run => true) c WHERE c::text ~ 'tags.*not_carried_over.*add_table'
-- error in pg: SELECT cdc_bridge.cutover('s')
-- pg: SELECT cdc_bridge.add_table('s', 'tags')
-- sync
-- error in pg: SELECT cdc_bridge.cutover('s')
-- pg: SELECT cdc_bridge.remove_table('s', 'tmp2')
-- holds in pg: SELECT count(*) > 0 FROM cdc_bridge.cutover('s')
