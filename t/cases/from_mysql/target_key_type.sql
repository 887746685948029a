-- A target's own column keeps its values when MySQL changes the key's type, or the stream stops.
CREATE TABLE t (day date, code varchar(5), n decimal(5,2), PRIMARY KEY (day, code, n)); INSERT INTO t VALUES ('2026-01-01', 'a', 1.25);
-- start
-- pg: ALTER TABLE shop.t ADD note text; UPDATE shop.t SET note = 'mine'
ALTER TABLE t MODIFY day datetime, MODIFY code varbinary(5);
-- sync
-- holds in pg: SELECT note = 'mine' AND pg_typeof(code) = 'bytea'::regtype FROM shop.t
SET time_zone = '+09:00'; ALTER TABLE t MODIFY day timestamp NOT NULL DEFAULT '2000-01-01';
-- fails: day own USING
-- pg: ALTER TABLE shop.t ALTER day TYPE timestamptz USING day AT TIME ZONE 'Asia/Tokyo'; SELECT cdc_bridge.start_stream('s')
-- sync
-- holds in pg: SELECT note = 'mine' AND day = '2025-12-31 15:00+00' FROM shop.t
