-- A cutover enforces nothing that PostgreSQL 18's newer constraints do not.
-- only: postgres 18
CREATE EXTENSION btree_gist;
CREATE TABLE parent (id int PRIMARY KEY);
CREATE TABLE child (id int PRIMARY KEY, parent int REFERENCES parent NOT ENFORCED, n int CHECK (n > 0) NOT ENFORCED);
INSERT INTO child VALUES (1, 7, NULL); ALTER TABLE child ADD NOT NULL n NOT VALID;
CREATE TABLE lease (id int, valid daterange, PRIMARY KEY (id, valid WITHOUT OVERLAPS));
CREATE TABLE stay (n int PRIMARY KEY, id int, valid daterange, FOREIGN KEY (id, PERIOD valid) REFERENCES lease);
INSERT INTO lease VALUES (1, '[2020-01-01,2021-01-01)'), (2, '[2020-01-01,2021-01-01)');
-- create: start => false
SELECT cdc_bridge.set_column('s', t, 'valid', target_type => 'VARCHAR(40)') FROM unnest('{lease,stay}'::text[]) t;
SELECT cdc_bridge.start_stream('s');
-- check
UPDATE lease SET valid = '[2020-01-01,2022-01-01)' WHERE id = 1; DELETE FROM lease WHERE id = 2;
-- check
-- holds in pg: SELECT sum(missing + extra + different) = 0 FROM cdc_bridge.verify('s')
-- holds in pg: SELECT count(*) = 5 FROM cdc_bridge.cutover('s') WHERE outcome = 'not_carried_over' AND detail ~ 'NOT ENFORCED|PERIOD|OVERLAPS|NOT NULL'
-- mysql: INSERT INTO child VALUES (2, 8, -1); INSERT INTO stay VALUES (1, 1, '[2020-02-01,2020-03-01)')
-- holds in mysql: SELECT count(*) = 2 FROM child
