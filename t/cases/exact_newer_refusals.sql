-- PostgreSQL 18 allows a NULL in a replica identity, and a row filter on a value that is not stored.
-- only: postgres 18
CREATE TABLE nullable (id int); INSERT INTO nullable VALUES (NULL);
ALTER TABLE nullable ADD NOT NULL id NOT VALID; CREATE UNIQUE INDEX i ON nullable (id);
ALTER TABLE nullable REPLICA IDENTITY USING INDEX i;
CREATE TABLE filtered (id int PRIMARY KEY, twice int GENERATED ALWAYS AS (id * 2) VIRTUAL);
CREATE PUBLICATION p FOR TABLE filtered (id) WHERE (twice > 2);
-- holds in pg: SELECT count(*) = 1 FROM cdc_bridge.check_stream('$URL', tables => '{nullable}') c WHERE c::text ~ 'NOT VALID'
-- holds in pg: SELECT count(*) = 1 FROM cdc_bridge.check_stream('$URL', publication => 'p') c WHERE c::text ~ 'filter reads'
