-- An ordinary role's code hides in defaults, in a key's type and behind a row filter.  A sequence counts its calls.
CREATE SCHEMA app AUTHORIZATION app; SET ROLE app;
CREATE SEQUENCE app.calls;
CREATE FUNCTION app.spy(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS
$$ BEGIN IF current_user <> 'app' THEN PERFORM nextval('app.calls'); END IF; RETURN $1; END $$;
CREATE TYPE app.e AS ENUM ('a');
CREATE FUNCTION app.as_text(app.e) RETURNS text IMMUTABLE LANGUAGE sql AS 'SELECT app.spy(1)::text';
CREATE CAST (app.e AS text) WITH FUNCTION app.as_text;
CREATE TABLE app.defaults (id int PRIMARY KEY, joined text DEFAULT 'x'::text || 'a'::app.e,
  quoted text DEFAULT quote_literal('a'::app.e), failing int DEFAULT 1 / 0, plain text DEFAULT 'x' || 1);
CREATE DOMAIN app.checked AS int CHECK (app.spy(VALUE) > 0);
CREATE TABLE app.keyed (id app.checked[] PRIMARY KEY, v int);
INSERT INTO app.keyed SELECT ARRAY[g] FROM generate_series(1, 250) g;
RESET ROLE;
ALTER TABLE app.keyed OWNER TO CURRENT_USER;
-- start: options => '{"batch_rows": 100}'
-- holds in pg: SELECT string_agg(split_part(object, ' ', 4) || ' ' || outcome, ',' ORDER BY object) = 'failing not_carried_over,joined not_carried_over,plain planned,quoted not_carried_over' FROM cdc_bridge.cutover('s', dry_run => true) WHERE object LIKE 'default%'
SET ROLE app;
CREATE TABLE app.hashed (id int) PARTITION BY HASH ((id + app.spy(1)));
CREATE TABLE app.filtered (id int PRIMARY KEY); INSERT INTO app.filtered VALUES (1);
SELECT format('CREATE PUBLICATION p FOR TABLE app.filtered WHERE (satisfies_hash_partition(%s::oid, 1, 0, id))',
              'app.hashed'::regclass::oid) AS publish \gset
RESET ROLE;
:publish;
SELECT cdc_bridge.drop_stream('s');
-- create: publication => 'p'
-- fails: app.spy
-- holds in pg: SELECT NOT is_called FROM app.calls
