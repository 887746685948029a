-- A user's own columns and indexes outlast a move to another key, fresh copies and a swap of tables.
CREATE TABLE t (id int PRIMARY KEY, u int, secret text); INSERT INTO t VALUES (1, 1, 'hidden1'), (2, 2, 'hidden2');
CREATE TABLE bag (n int); INSERT INTO bag VALUES (1), (1), (2);
CREATE TABLE loose (n int); INSERT INTO loose VALUES (1);
-- start
-- pg: ALTER TABLE shop.t ADD note text DEFAULT 'new', ADD twice int GENERATED ALWAYS AS (u * 2) STORED; UPDATE shop.t SET note = 'of ' || id; CREATE UNIQUE INDEX mine ON shop.t (u)
-- pg: ALTER TABLE shop.bag ADD tag serial; ALTER TABLE shop.loose ADD PRIMARY KEY (n)
UPDATE t SET id = 3 WHERE id = 2;
-- sync
-- pg: SELECT cdc_bridge.stop_stream('s')
UPDATE t SET u = 3 - u; INSERT INTO t VALUES (4, 4, 'hidden4'); ALTER TABLE t MODIFY id decimal(9,2); INSERT INTO bag VALUES (1);
-- pg: SELECT cdc_bridge.alter_stream('s', options => '{"exclude_columns": "t.secret"}'); SELECT cdc_bridge.resync('s'); SELECT cdc_bridge.start_stream('s')
-- sync
-- holds in pg: SELECT string_agg(concat_ws('|', id, u, note, twice), ' ' ORDER BY id) = '1.00|2|of 1|4 3.00|1|of 2|2 4.00|4|new|8' FROM shop.t
-- holds in pg: SELECT string_agg(n || ':' || tag, ' ' ORDER BY tag) = '1:1 1:2 2:3 1:4' FROM shop.bag
-- never sent: hidden1
CREATE TABLE _t_gho LIKE t; INSERT INTO _t_gho SELECT * FROM t;
-- sync
RENAME TABLE t TO _t_del, _t_gho TO t; DROP TABLE _t_del;
-- sync
-- holds in pg: SELECT string_agg(note, ' ' ORDER BY id) = 'of 1 of 2 new' FROM shop.t
-- pg: ALTER TABLE shop.t DROP twice
ALTER TABLE t CHANGE u v decimal(9);
-- sync
-- holds in pg: SELECT count(*) = 2 FROM pg_indexes WHERE indexname IN ('mine', 'loose_pkey')
-- A column of MySQL's does not take the place of the user's.
ALTER TABLE t ADD note double DEFAULT 1;
-- fails: note own set_column
-- holds in pg: SELECT string_agg(note, ' ' ORDER BY id) = 'of 1 of 2 new' FROM shop.t
