# A dump holds the definitions, and restoring it beside the original harms neither.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use Test::More;

use CdcBridge::Fixture;

my $bridge = CdcBridge::Fixture->new;
my %names  = (targets => { t => 'things' }, columns => { t => { renamed => 'value' } });

$bridge->sql(
	q{CREATE TABLE t (gone int, id int PRIMARY KEY, v text, w text); ALTER TABLE t DROP gone;
	  CREATE TABLE dropped (id int PRIMARY KEY); INSERT INTO t VALUES (1, 'v', 'w')});
$bridge->create_stream(start => 'false', options => { workers => 2 });
$bridge->call('add_table',  't',       'things');
$bridge->call('set_column', 't',       'v',  'value');
$bridge->call('set_column', 'dropped', 'id', 'number');
$bridge->call('remove_table', 'dropped');
$bridge->call('start_stream');
$bridge->sync->sql('DROP TABLE dropped; ALTER TABLE t RENAME v TO renamed');
$bridge->sql(
	q{CREATE ROLE owner LOGIN; ALTER DATABASE src OWNER TO owner; CREATE ROLE backup LOGIN;
	  GRANT SELECT ON t TO owner, backup; CREATE ROLE reader LOGIN IN ROLE pg_read_all_data});

sub dump_with
{
	my (@switches) = @_;
	my ($output, $errors) = run_command([ 'pg_dump', @switches, $bridge->pg->connstr('src') ]);
	is($errors, q{}, "pg_dump @switches works");
	return $output;
}

unlike(dump_with('--username=backup'), qr/mysql:/, "another role's dump has no stream");
like(dump_with(qw(--username=reader --inserts)), qr/mysql:/, "pg_read_all_data's has it");
my $dump = dump_with('--username=owner');
like($dump, qr{mysql://bridge\@127}, "the database owner's has the URL");
my $key = $bridge->value('SELECT signing_key FROM cdc_bridge.secrets');
unlike($dump, qr/s3cret|$key/, 'without the password and the signing key');

$bridge->sql('CREATE DATABASE restored');
my $restored = $bridge->with(database => 'restored', mysql_database => 'second');
$restored->sql($dump);
is($restored->status->{state}, 'stopped', 'the stream comes back stopped');
isnt($restored->status->{slot_name}, $bridge->status->{slot_name}, 'with a slot name of its own');
is( $restored->sql('SELECT column_name, target_name FROM cdc_bridge.column_map'),
	"id|id\nrenamed|value\nw|w",
	'and its rules, on columns that now have other numbers');
like($restored->error(q{SELECT cdc_bridge.start_stream('s')}),
	qr/Access denied/, 'it cannot log in');

$restored->call('alter_stream', $bridge->url);
like(
	$restored->error(q{SELECT cdc_bridge.start_stream('s')}),
	qr/written by another stream/,
	'nor write the tables of the original');
$restored->call('alter_stream', $restored->url);
$restored->call('start_stream');
$restored->is_equal('it starts into another database', %names);

$restored->call('drop_stream');

$restored->sql('DROP TABLE t;' . dump_with(qw(--data-only --exclude-table=t)));
is($restored->status->{state}, 'stopped', 'it restores without a table that its rules name');
$restored->sql(
	q{UPDATE cdc_bridge.streams SET wanted = 'running';
	  INSERT INTO cdc_bridge.owners (stream, server) SELECT 's', '{}'});
$restored->call('take_over');
like($restored->wait_for_failure, qr/not started through/, 'it cannot be started by an UPDATE');
$restored->call('drop_stream');
$bridge->sql(q{INSERT INTO t VALUES (2, 'v', 'w')});
$bridge->is_equal('the original runs on', %names);

my $back = $bridge->with(stream => 'back');
$back->create_stream(direction => 'from_mysql', start => 'false');
$back->call('add_table', 'things', 'stuff');
$back->call('set_column', 'things', 'w', 'words');
$restored->sql(dump_with('--data-only', '--exclude-table=t'));
is( $restored->sql(
		q{SELECT target, target_name FROM cdc_bridge.table_rules JOIN cdc_bridge.column_rules USING (stream, table_id)
		  WHERE (stream, table_id, column_id) = ('back', 'things', 'w')}),
	'stuff|words',
	'the rules of a stream from MySQL are restored too');
is( $restored->sql(
		q{INSERT INTO cdc_bridge.dumped_streams
		  SELECT 'old', to_jsonb(s) || '{"name": "old", "table_rules": [], "column_rules": [],
		      "binlog_table_rules": [{"stream": "old", "table_name": "things", "added": true, "removed": false, "target": "stuff", "resync": 0}],
		      "binlog_column_rules": [{"stream": "old", "table_name": "things", "column_name": "w", "target_name": "words"}]}'
		  FROM cdc_bridge.streams s WHERE name = 'back';
		  SELECT table_id, target, column_id, target_name
		  FROM cdc_bridge.table_rules JOIN cdc_bridge.column_rules USING (stream, table_id) WHERE stream = 'old'}),
	'things|stuff|w|words',
	'also in the form that a dump of 0.1.0 has');

$_->reset for $restored->with(mysql => 0), $bridge;
$bridge->sql(
	q{CREATE TABLE t (id int PRIMARY KEY, ssn text); CREATE TABLE payroll (id int PRIMARY KEY, iban text)});
$bridge->create_stream(exclude => ['payroll'], options => { exclude_columns => 't.ssn' })->sync;
$bridge->sql('ALTER TABLE t RENAME ssn TO code; ALTER TABLE payroll RENAME TO wages; ALTER TABLE wages ADD bic text');
$dump = $bridge->sync && dump_with();
$restored->sql("DROP SCHEMA cdc_bridge CASCADE; $dump");
$restored->mysql->sql('DROP DATABASE second; CREATE DATABASE second');
$restored->call('alter_stream', $restored->url);
$restored->call('start_stream');
is($restored->sync->sql('SELECT table_name, column_name FROM cdc_bridge.column_map'),
	'public.t|id', 'what was withheld under an earlier name stays so after a restore');

done_testing();
