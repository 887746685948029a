-- A partition of an excluded table is detached, is held back, and is attached to a streamed table.
CREATE TABLE archive (id int PRIMARY KEY, pin text) PARTITION BY RANGE (id);
CREATE TABLE vault (id int PRIMARY KEY, pin text) PARTITION BY RANGE (id);
CREATE TABLE vault_1 PARTITION OF vault FOR VALUES FROM (0) TO (10);
INSERT INTO vault VALUES (1, 'PIN-1');
-- create: exclude => '{vault}'
-- sync
ALTER TABLE vault DETACH PARTITION vault_1;
-- sync
-- holds in pg: SELECT count(*) = 1 FROM cdc_bridge.withheld WHERE table_name = 'public.vault_1'
ALTER TABLE archive ATTACH PARTITION vault_1 FOR VALUES FROM (0) TO (10);
-- sync
-- never sent: PIN-
