
-- Who owns each stream, as far as this server knows.  Standbys and copies inherit the rows, and see
-- from them that they are not the owner.  Dumps leave them out.

CREATE TABLE owners (
    stream text PRIMARY KEY REFERENCES streams ON DELETE CASCADE,
    server jsonb NOT NULL,
    claim uuid NOT NULL DEFAULT gen_random_uuid(),
    deposed boolean NOT NULL DEFAULT false
);
COMMENT ON TABLE owners IS 'Internal: the server that last owned each stream.';
COMMENT ON COLUMN owners.claim IS 'Shared by an owner and its standbys; take_over makes a new one.';
COMMENT ON COLUMN owners.deposed IS 'This server is a copy or was replaced. Only take_over ends that.';

CREATE FUNCTION kinship(server jsonb) RETURNS text
LANGUAGE c STRICT STABLE AS 'MODULE_PATHNAME', 'cdc_bridge_kinship';
COMMENT ON FUNCTION kinship IS 'Internal: whether this server is that one (self), its promoted standby (successor) or a stranger.';

CREATE VIEW tenures AS
SELECT o.*, CASE WHEN deposed THEN 'stranger' ELSE kinship(server) END AS kinship FROM owners o;
COMMENT ON VIEW tenures IS 'Internal: what this server is to the owner of each stream.';

CREATE FUNCTION owns_stream(name text) RETURNS boolean
STABLE SET search_path = pg_catalog, pg_temp LANGUAGE sql AS $$
    SELECT EXISTS (SELECT FROM cdc_bridge.tenures WHERE stream = $1 AND kinship = 'self')
$$;
COMMENT ON FUNCTION owns_stream IS 'Internal: whether this server last owned the stream, as far as it knows.';
