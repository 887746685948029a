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
DO $$ DECLARE lost text := (SELECT string_agg(split_part(object, ' of ', 1), ', ' ORDER BY object)
                            FROM cdc_bridge.cutover('s') WHERE outcome = 'not_carried_over');
BEGIN ASSERT lost = 'check child_n_check, column n, foreign key child_parent_fkey, '
                    'foreign key stay_id_valid_fkey, primary key lease_pkey', lost; END $$;
-- holds in mysql: SELECT count(*) = 0 FROM information_schema.referential_constraints WHERE constraint_schema = database()
