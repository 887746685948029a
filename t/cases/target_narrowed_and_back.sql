-- Both changes may fall into the second in which the table was made.
CREATE TABLE p (id int PRIMARY KEY, t numeric(10,2)); INSERT INTO p VALUES (1, 1.25);
-- start
-- mysql: ALTER TABLE p MODIFY t decimal(10,0)
-- mysql: ALTER TABLE p MODIFY t decimal(10,2)
INSERT INTO p VALUES (2, 1.25);
-- copies: 2
