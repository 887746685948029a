-- A table that the user excluded takes the name of a streamed one with the same columns.
CREATE TABLE k (id int PRIMARY KEY);
CREATE TABLE orders (id int PRIMARY KEY, v text); CREATE TABLE vault (LIKE orders INCLUDING ALL);
INSERT INTO vault VALUES (1, 'PIN-1');
-- create: exclude => '{vault*}'
-- sync
BEGIN; ALTER TABLE orders RENAME TO vault_2; ALTER TABLE vault RENAME TO orders; COMMIT;
-- sync
-- holds in pg: SELECT hint IS NOT NULL FROM cdc_bridge.withheld WHERE table_name ~ 'orders'
-- never sent: PIN-
