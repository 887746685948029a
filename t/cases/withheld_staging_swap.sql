-- A nightly load fills an excluded staging table and swaps it in under the streamed name.
CREATE TABLE prices (sku int PRIMARY KEY, p int); INSERT INTO prices VALUES (1,1);
-- start: exclude => '{*_staging,*_old}'
CREATE TABLE prices_staging (LIKE prices INCLUDING ALL); INSERT INTO prices_staging VALUES (1,2);
BEGIN; ALTER TABLE prices RENAME TO prices_old; ALTER TABLE prices_staging RENAME TO prices; COMMIT; DROP TABLE prices_old;
INSERT INTO prices VALUES (2,2);
-- check
CREATE TABLE prices_staging (LIKE prices INCLUDING ALL); INSERT INTO prices_staging VALUES (1,3);
BEGIN; ALTER TABLE prices RENAME TO prices_old; ALTER TABLE prices_staging RENAME TO prices; COMMIT; DROP TABLE prices_old;
INSERT INTO prices VALUES (3,3);
