-- A table that the user excluded takes the name of a streamed one with the same columns.
CREATE TABLE k (id int PRIMARY KEY);
CREATE TABLE orders (id int PRIMARY KEY, v text); CREATE TABLE vault LIKE orders;
INSERT INTO vault VALUES (1, 'PIN-1');
-- create: exclude => '{vault*}'
-- sync
RENAME TABLE orders TO vault_2, vault TO orders;
-- sync
-- holds in pg: SELECT hint IS NOT NULL FROM cdc_bridge.withheld WHERE table_name ~ 'orders'
-- never sent: PIN-
