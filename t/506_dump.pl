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
$bridge->wait_until(q{SELECT true FROM cdc_bridge.column_rules WHERE column_name = 'renamed'});

my ($dump) = run_command([ 'pg_dump', $bridge->pg->connstr('src') ]);
like($dump, qr{mysql://bridge\@127}, 'the dump has the URL');
unlike($dump, qr/s3cret/, 'without the password');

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

my ($data) = run_command(
	[ qw(pg_dump --data-only --disable-triggers --exclude-table=t), $bridge->pg->connstr('src') ]);
$restored->sql($data);
like($restored->error(q{SELECT cdc_bridge.wait_for_sync('s')}),
	qr/drop_stream/, 'a stream that is restored with triggers disabled does not run');
$restored->call('drop_stream');
$bridge->sql(q{INSERT INTO t VALUES (2, 'v', 'w')});
$bridge->is_equal('the original runs on', %names);

done_testing();
