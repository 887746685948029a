-- A later column is generated from a withheld one.
CREATE TABLE users (id int PRIMARY KEY, email varchar(40)); INSERT INTO users VALUES (1,'secret@x');
-- create: options => '{"exclude_columns":"users.email"}'
-- sync
ALTER TABLE users ADD email_lower varchar(40) GENERATED ALWAYS AS (lower(email)) STORED;
-- sync
-- never sent: secret@x
