-- Deferrable keys hold at each commit, and domains see NULL, in the stream, in cascades and in copies.
CREATE TABLE p (id int PRIMARY KEY); INSERT INTO p VALUES (1), (2);
CREATE TABLE c (id int PRIMARY KEY, p int, FOREIGN KEY (p) REFERENCES p (id) ON DELETE SET NULL); INSERT INTO c VALUES (1, 1);
CREATE TABLE t (id int PRIMARY KEY, place int); INSERT INTO t VALUES (1, 1), (2, 2), (3, 3);
-- pg: CREATE SCHEMA shop; CREATE DOMAIN shop.given AS int NOT NULL; CREATE TABLE shop.c (id int PRIMARY KEY, p shop.given)
-- pg: CREATE TABLE shop.t (id int PRIMARY KEY DEFERRABLE, place int UNIQUE DEFERRABLE INITIALLY DEFERRED); INSERT INTO shop.t VALUES (9, 9)
-- start: options => '{"batch_rows": 1, "replace_existing": true}'
UPDATE t SET place = place + 1;
-- check
INSERT INTO t VALUES (4, 2);
-- fails: rejected t_place_key
-- pg: SELECT cdc_bridge.resync('s', 't')
-- fails: t_place_key
-- holds in pg: SELECT count(*) = 3 FROM shop.t
DELETE FROM t WHERE id = 4;
-- pg: SELECT cdc_bridge.resync('s')
-- check
INSERT INTO c VALUES (2, NULL);
-- fails: rejected shop.given null
-- pg: SELECT cdc_bridge.alter_stream('s', options => '{"on_error": "skip"}')
-- sync
DELETE FROM p WHERE id = 1;
-- fails: cascade shop.given null
-- holds in pg: SELECT bool_and(p = 1) FROM shop.c
