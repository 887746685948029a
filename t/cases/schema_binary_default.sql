-- An added column fills the old rows with bytes that are no text.
CREATE TABLE blob (id int PRIMARY KEY);
INSERT INTO blob VALUES (1);
-- start
ALTER TABLE blob ADD zeros bytea DEFAULT '\x00002700', ADD high bytea NOT NULL DEFAULT '\xff5c';
ALTER TABLE blob ADD empty bytea DEFAULT '';
