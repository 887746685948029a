-- One migration detaches a partition of an excluded table and adds a column to it.
CREATE TABLE t (id int PRIMARY KEY);
CREATE TABLE vault (id int PRIMARY KEY, pin text) PARTITION BY RANGE (id);
CREATE TABLE vault_1 PARTITION OF vault FOR VALUES FROM (0) TO (10);
INSERT INTO vault VALUES (1, 'PIN-1');
-- create: exclude => '{vault}'
-- sync
BEGIN; ALTER TABLE vault DETACH PARTITION vault_1; ALTER TABLE vault_1 ADD archived_at date; COMMIT;
-- sync
-- never sent: PIN-
