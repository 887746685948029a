-- A streamed table is rotated to a name that is excluded, and the rotation is undone.
CREATE TABLE log (id int PRIMARY KEY, line text); INSERT INTO log VALUES (1, 'a');
-- start: exclude => '{*_old}'
ALTER TABLE log RENAME TO log_old; CREATE TABLE log (LIKE log_old INCLUDING ALL); INSERT INTO log VALUES (2, 'b');
-- holds in mysql: SELECT sum(id) = 2 FROM log
DROP TABLE log; ALTER TABLE log_old RENAME TO log;
