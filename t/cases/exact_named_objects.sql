-- The text of a value changes when the object that it names is renamed.
CREATE SCHEMA one; CREATE TEXT SEARCH CONFIGURATION one.words (COPY = simple);
CREATE TEXT SEARCH DICTIONARY one.terms (TEMPLATE = simple); CREATE COLLATION one.bytes FROM "C";
CREATE TABLE configs (id int PRIMARY KEY, v regconfig); INSERT INTO configs VALUES (1, 'one.words');
CREATE TABLE dictionaries (id int PRIMARY KEY, v regdictionary[]); INSERT INTO dictionaries VALUES (1, '{one.terms}');
CREATE TABLE collations (id int PRIMARY KEY, v regcollation); INSERT INTO collations VALUES (1, 'one.bytes');
CREATE TABLE schemas (v regnamespace PRIMARY KEY); INSERT INTO schemas VALUES ('one');
-- start
ALTER TEXT SEARCH CONFIGURATION one.words RENAME TO tokens;
-- check
ALTER TEXT SEARCH DICTIONARY one.terms RENAME TO stems;
-- check
ALTER COLLATION one.bytes RENAME TO octets;
-- check
ALTER SCHEMA one RENAME TO two;
