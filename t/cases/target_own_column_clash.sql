CREATE TABLE p (id int PRIMARY KEY, a int); INSERT INTO p VALUES (1, 1);
-- start
-- mysql: ALTER TABLE p ADD note text, ADD b int
-- mysql: UPDATE p SET note = 'mine', b = 7
ALTER TABLE p ADD note text;
-- fails: RENAME COLUMN `note` TO `note_old`
-- mysql: ALTER TABLE p RENAME COLUMN `note` TO `note_old`
-- pg: SELECT cdc_bridge.start_stream('s')
-- check
ALTER TABLE p RENAME a TO b;
-- fails: RENAME COLUMN `b` TO `b_old`
-- mysql: ALTER TABLE p RENAME COLUMN `b` TO `b_old`
-- pg: SELECT cdc_bridge.start_stream('s')
-- copies: 1
-- holds in mysql: SELECT note_old = 'mine' AND b_old = 7 FROM p
