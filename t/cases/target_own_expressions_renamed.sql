CREATE TABLE p (id int PRIMARY KEY, t numeric(10,2)); INSERT INTO p VALUES (1, 1.25);
-- start
-- mysql: ALTER TABLE p ADD g decimal(12,2) AS (t * 2) VIRTUAL, ADD h varchar(20) AS (CONCAT(t, '`t`''s')) STORED
-- mysql: ALTER TABLE p ADD CONSTRAINT mine CHECK (t > 0) /*!80013 , ADD INDEX sum (id, (t + 1)) */
ALTER TABLE p RENAME t TO total; INSERT INTO p VALUES (3, 1);
-- copies: 1
-- holds in mysql: SELECT g = 2 AND h = '1.00`t`''s' FROM p WHERE id = 3
-- error in mysql: UPDATE p SET total = 0
