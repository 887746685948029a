-- A row that is missing or in the way is mended and recorded; nothing else is.
CREATE TABLE p (id int PRIMARY KEY, v int); INSERT INTO p VALUES (1, 1), (2, 2), (3, 3), (4, 4);
CREATE TABLE c (id int PRIMARY KEY, p int, FOREIGN KEY (p) REFERENCES p (id) ON DELETE CASCADE ON UPDATE CASCADE); INSERT INTO c VALUES (1, 1), (2, 2);
CREATE TABLE part LIKE p; INSERT INTO part SELECT * FROM p;
CREATE TABLE bag (n int); INSERT INTO bag VALUES (1), (1), (2);
-- pg: CREATE SCHEMA shop; CREATE TABLE shop.part (id int PRIMARY KEY, v int) PARTITION BY RANGE (id); CREATE TABLE public.rest PARTITION OF shop.part DEFAULT
-- start
BEGIN;
INSERT INTO p VALUES (5, 5); INSERT INTO c VALUES (5, 5); UPDATE p SET id = 6 WHERE id = 5; DELETE FROM p WHERE id = 6;
DELETE FROM part WHERE id = 1; INSERT INTO part VALUES (1, 9), (7, 7); UPDATE part SET id = 8 WHERE id = 7; DELETE FROM part WHERE id = 8;
UPDATE bag SET n = 3 WHERE n = 1; UPDATE bag SET n = 1 WHERE n = 3; REPLACE INTO c VALUES (1, 2);
COMMIT;
-- check
-- holds in pg: SELECT count(*) = 0 FROM cdc_bridge.events WHERE kind = 'diverged'
-- pg: DELETE FROM shop.p WHERE id IN (3, 4); INSERT INTO shop.p VALUES (9, 0); DELETE FROM shop.part WHERE id > 1; INSERT INTO shop.part VALUES (9, 0); DELETE FROM shop.bag WHERE n = 2; DELETE FROM shop.c WHERE id = 2
BEGIN;
UPDATE p SET v = 424242 WHERE id = 3; DELETE FROM p WHERE id = 4; INSERT INTO p VALUES (9, 424242);
UPDATE part SET v = 424242 WHERE id = 3; DELETE FROM part WHERE id = 4; UPDATE part SET id = 20 WHERE id = 2; INSERT INTO part VALUES (9, 424242);
DELETE FROM bag WHERE n = 2; UPDATE c SET id = 3 WHERE id = 2;
COMMIT;
-- check
-- holds in pg: SELECT string_agg(concat_ws(':', detail->>'table_name', detail->'missing', detail->'extra'), ' ' ORDER BY detail->>'table_name') = 'bag:1:0 c:1:0 p:2:1 part:3:1' AND bool_and(detail::text !~ '424242') FROM cdc_bridge.events WHERE kind = 'diverged'
-- A table has the event once, until it has been copied again.
-- pg: DELETE FROM shop.part WHERE id = 1
DELETE FROM part WHERE id = 1;
-- check
-- holds in pg: SELECT count(*) = 4 FROM cdc_bridge.events WHERE kind = 'diverged'
-- pg: SELECT cdc_bridge.resync('s', 'part')
-- sync
-- pg: DELETE FROM shop.part WHERE id = 3
DELETE FROM part WHERE id = 3;
-- holds in pg: SELECT count(*) = 5 FROM cdc_bridge.events WHERE kind = 'diverged'
