-- A streamed table is rotated to a name that is excluded, and the rotation is undone.
CREATE TABLE log (id int PRIMARY KEY, line text); INSERT INTO log VALUES (1, 'a');
-- start: exclude => '{*_old, *_new}'
CREATE TABLE log_new LIKE log; DROP TABLE log_new;
RENAME TABLE log TO log_old; CREATE TABLE log LIKE log_old; INSERT INTO log VALUES (2, 'b');
-- holds in pg: SELECT sum(id) = 2 FROM shop.log
DROP TABLE log; RENAME TABLE log_old TO log;
