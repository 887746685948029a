# What a cutover makes of the target, and what it says it left behind.
use strict;
use warnings;

use Test::More;

use CdcBridge::Fixture;

my $bridge = CdcBridge::Fixture->new;
my $mysql  = $bridge->mysql;

sub refusal { my ($sql) = @_; return eval { $mysql->sql($sql); q{} } // $@ }

sub definitions
{
	return [ map { $mysql->sql("SHOW CREATE TABLE `$_->[0]`") } $mysql->rows('SHOW TABLES') ];
}

sub listed
{
	my ($outcome, @rows) = @_;
	return [ sort map { $_->{object} =~ s/public[.]//gr } grep { $_->{outcome} eq $outcome } @rows ];
}

$bridge->sql(<<'SQL');
CREATE TYPE mood AS ENUM ('good', 'bad');
CREATE FUNCTION mine() RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT 4';
CREATE TABLE person (
	id serial PRIMARY KEY, nick varchar(20) UNIQUE, email text UNIQUE, age int CHECK (age > 0),
	note text DEFAULT 'café', motto varchar(30) DEFAULT E'it''s \\ so', score numeric(5,2) DEFAULT -1.5,
	active bool NOT NULL DEFAULT true, tags jsonb DEFAULT '{"a": [1]}', feel mood DEFAULT 'good',
	seen timestamptz DEFAULT now(), token uuid DEFAULT gen_random_uuid(), odd int DEFAULT mine(),
	twice int GENERATED ALWAYS AS (age * 2) STORED, other serial);
CREATE INDEX person_age ON person (age);
CREATE INDEX person_lower ON person (lower(nick));
CREATE UNIQUE INDEX person_some ON person (age) WHERE active;
CREATE TABLE pet (
	id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, tag int NOT NULL UNIQUE,
	owner int REFERENCES person ON DELETE CASCADE, vet int REFERENCES person ON DELETE SET DEFAULT,
	span int4range, EXCLUDE USING gist (span WITH &&));
ALTER TABLE pet REPLICA IDENTITY USING INDEX pet_tag_key;
CREATE TABLE seat (n int PRIMARY KEY DEFERRABLE);
CREATE TABLE log (at date, n serial);
ALTER TABLE seat REPLICA IDENTITY FULL;
ALTER TABLE log REPLICA IDENTITY FULL;
CREATE TABLE own (id serial PRIMARY KEY, code int UNIQUE);
CREATE VIEW adults AS SELECT id FROM person;
CREATE TRIGGER same BEFORE UPDATE ON pet FOR EACH ROW
	EXECUTE FUNCTION suppress_redundant_updates_trigger();
CREATE POLICY few ON pet USING (tag > 0);
INSERT INTO person (id, nick, email) VALUES (0, 'zero', 'z'), (DEFAULT, 'ann', repeat('x', 900) || 1);
SELECT setval('person_id_seq', 50, false);
INSERT INTO pet (id, tag, owner) OVERRIDING SYSTEM VALUE VALUES (70, 1, 1);
INSERT INTO seat VALUES (1);
INSERT INTO log VALUES ('2020-01-01');
SQL
$mysql->sql('CREATE TABLE own (id int PRIMARY KEY, code int)');
$bridge->create_stream->sync;
$bridge->sql('ALTER TABLE seat ADD filled int DEFAULT 7; ALTER TABLE seat ALTER filled DROP DEFAULT');
$bridge->sql('VACUUM FULL log');
$bridge->sync;

my $before = definitions();
my $own    = $mysql->sql('SHOW CREATE TABLE own');
my @dry    = $bridge->rows(q{SELECT * FROM cdc_bridge.cutover('s', dry_run => true)});
is_deeply(definitions(), $before, 'a dry run changes nothing');
$bridge->sql(q{INSERT INTO own (code) VALUES (1)});
$bridge->is_equal('and the stream goes on');

my @rows = $bridge->rows(q{SELECT * FROM cdc_bridge.cutover('s')});
note join "\n", map { "$_->{outcome}: $_->{object}: $_->{detail}" } @rows;
is_deeply(
	listed(done => @rows),
	[ sort @{ listed(done => @dry) }, @{ listed(planned => @dry) } ],
	'the cutover does what the dry run planned');
is_deeply(
	listed(not_carried_over => @rows),
	[
		'check person_age_check of person',
		'default for column odd of person',
		'default for column other of person',
		'enum mood on column feel of person',
		'exclusion constraint pet_span_excl of pet',
		'foreign key pet_vet_fkey of pet',
		'generated column twice of person',
		'index person_lower of person',
		'policy few of pet',
		'primary key seat_pkey of seat',
		'table own',
		'trigger same of pet',
		'unique key person_email_key of person',
		'unique key person_some of person',
		'view adults'
	],
	'and lists all that it did not carry over');
is(join(q{}, $bridge->differences), q{}, 'the rows are as they were');

$mysql->sql(q{SET time_zone = '+05:00'; INSERT INTO person (other) VALUES (9)});
is( $mysql->sql(
		q{SELECT id, note, motto, score, active, JSON_EXTRACT(tags, '$.a[0]'), feel, odd,
		         ABS(TIMESTAMPDIFF(MINUTE, seen, UTC_TIMESTAMP())) < 30 FROM person WHERE other = 9}),
	q{50|café|it's \\ so|-1.50|1|1|good|NULL|1},
	'an INSERT gets the sequence\'s next id, and the defaults');
like(
	$mysql->sql('SELECT token FROM person WHERE id = 50'),
	qr/^[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}$/,
	'and a random UUID');
is( $mysql->sql(
		'INSERT INTO pet (tag) VALUES (2); INSERT INTO log (at) VALUES (NULL);
		 SELECT (SELECT MAX(id) FROM pet), (SELECT MAX(n) FROM log)'),
	'71|2',
	'ids lie above the largest, and count without a key');
is( $mysql->sql(
		q{SET sql_mode = 'STRICT_ALL_TABLES'; INSERT INTO seat (n) VALUES (2);
		  SELECT filled FROM seat WHERE n = 2}),
	'NULL',
	'the default that filled an added column is gone');

my $person = q{INSERT INTO person (other, nick, email) VALUES (1, %s, CONCAT(REPEAT('x', 900), %d))};
like(refusal(sprintf $person, q{'ann'}, 2), qr/Duplicate/, 'a unique key holds');
like(refusal(sprintf $person, 'NULL',   1), qr/Duplicate/, 'also on long text');
is(refusal(sprintf $person, 'NULL', 2), q{}, 'of which it compares more than a prefix');
like(refusal('INSERT INTO seat (n) VALUES (1)'),  qr/PRIMARY/,     'a deferrable key is the primary key');
like(refusal('INSERT INTO pet (id, tag) VALUES (70, 5)'), qr/PRIMARY/, 'as is one beside the identity');
like(refusal('INSERT INTO pet (tag) VALUES (1)'), qr/pet_tag_key/, 'which stays unique');
like(refusal('INSERT INTO pet (tag, owner) VALUES (3, 99)'), qr/pet_owner_fkey/, 'a foreign key holds');
is($mysql->sql('DELETE FROM person WHERE id = 1; SELECT id FROM pet'), '71', 'with its action');

is($mysql->sql('SHOW CREATE TABLE own'), $own, 'the user\'s table is not altered');
$mysql->sql($_->{detail}) for grep { $_->{outcome} eq 'manual' } @rows;
is($mysql->sql('INSERT INTO own (code) VALUES (2); SELECT MAX(id) FROM own'),
	'2', 'but the statements for it work');
unlike(join("\n", @{ definitions() }), qr/cdc|row_lookup/, 'the target shows no trace of the bridge');

is($bridge->status->{state}, 'cut_over', 'the stream is cut over');
is( $bridge->value(
		'SELECT (SELECT count(*) FROM pg_replication_slots) + (SELECT count(*) FROM cdc_bridge.secrets)'),
	0,
	'its slot and password are gone');
like($bridge->error("SELECT cdc_bridge.$_('s')"), qr/has been cut over/, "$_ says so")
  for qw(start_stream stop_stream wait_for_sync resync cutover verify create_syncpoint);
$bridge->pg->restart;
is($bridge->status->{state}, 'cut_over', 'it stays so');
$bridge->call('drop_stream');
is($bridge->status, undef, 'until it is dropped');

done_testing();
