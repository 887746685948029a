-- Partitions come, go and are emptied between the rows of one transaction.
CREATE TABLE ev (id int PRIMARY KEY, v text) PARTITION BY RANGE (id);
CREATE TABLE ev_a PARTITION OF ev FOR VALUES FROM (0) TO (10);
CREATE TABLE ev_b PARTITION OF ev FOR VALUES FROM (10) TO (30) PARTITION BY RANGE (id);
CREATE TABLE ev_b1 PARTITION OF ev_b FOR VALUES FROM (10) TO (20);
CREATE TABLE ev_b2 PARTITION OF ev_b DEFAULT;
CREATE TABLE ev_rest PARTITION OF ev DEFAULT;
INSERT INTO ev SELECT g, 'old' FROM generate_series(1, 45) g;
-- start
BEGIN;
UPDATE ev SET v = 'first';
DROP TABLE ev_b1;
INSERT INTO ev VALUES (11, 'in the inner default');
ALTER TABLE ev DETACH PARTITION ev_a;
INSERT INTO ev VALUES (1, 'in the default');
UPDATE ev_a SET v = 'detached';
TRUNCATE ev_b2;
INSERT INTO ev VALUES (12, 'after the truncation');
ALTER TABLE ev_rest REPLICA IDENTITY FULL;
UPDATE ev SET id = 25 WHERE id = 45;
COMMIT;
-- check
BEGIN;
CREATE TABLE ev_c (LIKE ev INCLUDING ALL);
WITH moved AS (DELETE FROM ev_rest WHERE id >= 40 RETURNING *) INSERT INTO ev_c SELECT * FROM moved;
ALTER TABLE ev ATTACH PARTITION ev_c FOR VALUES FROM (40) TO (50);
UPDATE ev SET id = 49 WHERE id = 30;
ALTER TABLE ev ADD w int DEFAULT 1;
UPDATE ev SET id = 30, w = 2 WHERE id = 40;
COMMIT;
