-- A column that a publication leaves out is inside the row type of another table.
CREATE TABLE u (id int PRIMARY KEY, pw text, n int); INSERT INTO u VALUES (1,'SECRET1');
CREATE TABLE z (id int PRIMARY KEY, u u);
CREATE PUBLICATION p FOR TABLE u (id,n);
-- create: publication => 'p'
-- sync
INSERT INTO z SELECT 1,u FROM u; ALTER PUBLICATION p ADD TABLE z;
-- sync
-- never sent: SECRET1
