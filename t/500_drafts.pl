# Drafts, and the options that decide what happens to rows that the target already holds.
use strict;
use warnings;

use Test::More;

use CdcBridge::Fixture;

my $bridge = CdcBridge::Fixture->new;
my $mysql  = $bridge->mysql;
my $url    = $bridge->url;
my $slots  = 'SELECT count(*) FROM pg_replication_slots';

$bridge->sql(
	q{CREATE SCHEMA a;
	  CREATE TABLE a.b (id int PRIMARY KEY, note text); INSERT INTO a.b VALUES (1, 'one');
	  CREATE TABLE a_b (id int PRIMARY KEY); INSERT INTO a_b VALUES (2)});
like($bridge->error("SELECT cdc_bridge.create_stream('s', '$url')"),
	qr/both become "a_b"/, 'a clash refuses a stream');

$bridge->create_stream(start => 'false');
is($bridge->status->{state},   'stopped', 'a draft is saved despite the clash');
is($bridge->value($slots),     0,         'it has no slot');
is($mysql->sql('SHOW TABLES'), q{},       'and leaves the target alone');
like($bridge->error(q{SELECT cdc_bridge.wait_for_sync('s')}),
	qr/start_stream/, 'waiting for it says to start it');
like($bridge->error(q{SELECT cdc_bridge.start_stream('s')}),
	qr/both become "a_b"/, 'start_stream checks it');

$bridge->call('add_table', 'a.b', 'other');
$bridge->call('set_column', 'a.b', 'note', 'remark', 'varchar(20)');
$bridge->call('start_stream');
$bridge->is_equal('once mended, it starts',
	targets => { 'a.b' => 'other' },
	columns => { 'a.b' => { note => 'remark' } });
like($mysql->sql('SHOW COLUMNS FROM other'), qr/^remark\|varchar\(20\)/m, 'with the chosen type');

$bridge->reset->sql(q{CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t VALUES (1, 1)});
$mysql->sql('CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t VALUES (1, 7), (9, 9)');
like($bridge->error("SELECT cdc_bridge.create_stream('s', '$url')"),
	qr/already holds rows.*replace_existing/s, 'rows at the target refuse a stream');
is($bridge->value($slots), 0, 'which leaves no slot');

like(
	$bridge->error(
		qq{BEGIN; INSERT INTO t VALUES (2, 2);
		   SELECT cdc_bridge.create_stream('s', '$url', options => '{"copy": false}')}),
	qr/25001.*transaction that has written/,
	'copy = false needs its slot at once');

$bridge->create_stream(options => { copy => 'off' })->sql('INSERT INTO t VALUES (3, 3)');
$bridge->sync;
is($mysql->sql('SELECT * FROM t ORDER BY id'),
	"1|7\n3|3\n9|9", 'copy = false keeps the rows, and applies later changes');
$bridge->call('resync');
$bridge->is_equal('resync copies even so');

$bridge->call('drop_stream');
$mysql->sql('UPDATE t SET v = 7; INSERT INTO t VALUES (9, 9)');
$bridge->create_stream(options => { replace_existing => 'on' });
$bridge->is_equal('replace_existing overwrites the rows');

done_testing();
