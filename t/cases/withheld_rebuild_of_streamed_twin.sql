-- A streamed table that has the columns of an excluded one is rebuilt in one transaction.
CREATE TABLE orders (id int PRIMARY KEY, v text); CREATE TABLE orders_archive (LIKE orders INCLUDING ALL);
INSERT INTO orders VALUES (1, 'a');
-- create: exclude => '{orders_archive}'
-- sync
CREATE TABLE orders_new (LIKE orders INCLUDING ALL); INSERT INTO orders_new VALUES (1, 'a'), (2, 'b');
-- sync
BEGIN; DROP TABLE orders; ALTER TABLE orders_new RENAME TO orders; COMMIT;
-- sync
-- holds in mysql: SELECT count(*) = 2 FROM orders
