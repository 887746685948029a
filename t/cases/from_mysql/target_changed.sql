-- What is done to a target under a running stream is noticed before the next commit to it.
CREATE TABLE t (id int PRIMARY KEY, n decimal(6,2), s varchar(9)); INSERT INTO t VALUES (1, 1.25, 'a');
-- start
-- pg: ALTER TABLE shop.t ALTER n TYPE numeric(9,3), ALTER s TYPE text, ALTER id TYPE bigint
INSERT INTO t VALUES (2, 2, 'b');
-- holds in pg: SELECT count(*) = 2 FROM shop.t
-- pg: ALTER TABLE shop.t ALTER n TYPE numeric(6,1)
INSERT INTO t VALUES (3, 3, 'c');
-- fails: narrowed numeric(6,1) resync
-- holds in pg: SELECT count(*) = 2 FROM shop.t
-- pg: SELECT cdc_bridge.resync('s', 't')
-- check
-- pg: SELECT cdc_bridge.stop_stream('s'); ALTER TABLE shop.t DROP s; ALTER TABLE shop.t ADD s varchar(9); SELECT cdc_bridge.start_stream('s')
INSERT INTO t VALUES (4, 4, 'd');
-- fails: column replaced resync
-- pg: SELECT cdc_bridge.resync('s', 't')
-- check
-- pg: ALTER TABLE shop.t SET SCHEMA public; CREATE TABLE shop.t (LIKE public.t INCLUDING ALL)
INSERT INTO t VALUES (5, 5, 'e');
-- fails: shop.t replaced resync
-- pg: SELECT cdc_bridge.resync('s', 't')
-- check
-- pg: DROP TABLE shop.t; CREATE TABLE shop.t (LIKE public.t INCLUDING ALL)
INSERT INTO t VALUES (6, 6, 'f');
-- fails: shop.t dropped resync
-- pg: SELECT cdc_bridge.resync('s', 't')
-- check
-- Without its key, the table still gets no row twice.
-- pg: ALTER TABLE shop.t DROP CONSTRAINT t_pkey; INSERT INTO shop.t VALUES (7, 0, '')
INSERT INTO t VALUES (7, 7, 'g');
-- check
-- A new trigger sees each change as it was made.
-- pg: CREATE TABLE seen (number serial, what text); CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO public.seen (what) VALUES (TG_OP || coalesce(new.s, old.s)); RETURN NULL; END'
-- pg: CREATE TRIGGER noted AFTER INSERT OR UPDATE OR DELETE ON shop.t FOR EACH ROW EXECUTE FUNCTION note(); ALTER TABLE shop.t ENABLE ALWAYS TRIGGER noted
BEGIN; INSERT INTO t VALUES (8, 8, 'h'); UPDATE t SET s = 'i' WHERE id = 8; DELETE FROM t WHERE id = 8; UPDATE t SET s = 'j' WHERE id = 1; COMMIT;
-- check
-- holds in pg: SELECT string_agg(what, ' ' ORDER BY number) = 'INSERTh UPDATEi DELETEi UPDATEj' FROM seen
