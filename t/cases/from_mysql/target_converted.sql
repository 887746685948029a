-- Only those changes of a target's types pass that keep every value.
CREATE TABLE t (id int PRIMARY KEY, d double, at timestamp NULL, s varchar(5), dt datetime(6), e enum('a'));
INSERT INTO t VALUES (1, 0.30000000000000004e0, '2026-01-01 12:00:00', 'a ', '2026-01-01 12:00:00.123456', 'a');
-- start
-- pg: CREATE TYPE label AS ENUM ('a'); ALTER TABLE shop.t ALTER id TYPE numeric, ALTER s TYPE varchar(9), ALTER dt TYPE timestamp(6), ALTER e TYPE label USING e::label
-- sync
-- holds in pg: SELECT count(*) = 1 FROM cdc_bridge.events WHERE kind = 'copy_started'
-- pg: ALTER TABLE shop.t ALTER e TYPE text, ALTER d TYPE numeric
-- fails: converted numeric resync
-- pg: SELECT cdc_bridge.resync('s', 't')
-- check
-- pg: SET timezone = 'Asia/Tokyo'; ALTER TABLE shop.t ALTER at TYPE timestamp; RESET timezone
-- fails: converted timestamp resync
-- pg: SELECT cdc_bridge.resync('s', 't')
-- check
