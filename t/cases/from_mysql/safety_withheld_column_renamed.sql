-- A withheld column and its table are renamed, also where a view keeps the target, and copied.
CREATE TABLE users (id int PRIMARY KEY, ssn text, note text); INSERT INTO users VALUES (1, 'SSN-1', 'a');
CREATE TABLE forms (id int PRIMARY KEY, ssn text); INSERT INTO forms VALUES (1, 'blank');
-- create: options => '{"exclude_columns": "users.ssn"}'
-- sync
-- pg: CREATE VIEW shop.report AS SELECT id FROM shop.users
CREATE TABLE fresh (id int PRIMARY KEY); RENAME TABLE users TO users_old, fresh TO users;
ALTER TABLE users_old CHANGE ssn note text, CHANGE note remark text;
CREATE TABLE backup AS SELECT * FROM users_old;
CREATE TABLE lookup (ssn varchar(9) PRIMARY KEY, id int); INSERT INTO lookup VALUES ('SSN-2', 1);
DROP TABLE forms; CREATE TABLE forms (id int PRIMARY KEY, ssn text); INSERT INTO forms VALUES (2, 'new');
-- sync
ALTER TABLE backup ADD ssn text; UPDATE backup SET ssn = 'SSN-3';
-- sync
-- pg: SELECT cdc_bridge.stop_stream('s')
ALTER TABLE users_old CHANGE note code text;
-- pg: SELECT cdc_bridge.resync('s'); SELECT cdc_bridge.start_stream('s')
-- sync
-- holds in pg: SELECT f.ssn = 'new' AND u.remark = 'a' AND b.remark = 'a' FROM shop.forms f, shop.users_old u, shop.backup b
-- never sent: SSN-
-- pg: SELECT cdc_bridge.set_column('s', 'users_old', 'code', target_name => 'code')
-- holds in pg: SELECT code = 'SSN-1' FROM shop.users_old
