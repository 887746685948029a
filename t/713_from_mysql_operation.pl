# Steering and watching a stream from MySQL: tables, status, heartbeat, syncpoints, locks and XA.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use Test::More;

use CdcBridge::FromMySQL;
use CdcBridge::Poll qw(poll_until);

my $bridge = CdcBridge::FromMySQL->new;
my $mysql  = $bridge->mysql;

$mysql->sql(
	q{CREATE TABLE item (id int PRIMARY KEY, flag tinyint(1), ssn int, KEY (flag)); INSERT INTO item VALUES (1, 1, 5);
	  CREATE TABLE Other (id int PRIMARY KEY); INSERT INTO Other VALUES (1)});
$bridge->sql('CREATE ROLE app; CREATE SCHEMA live AUTHORIZATION app');
$bridge->create_stream(
	tables  => ['item'],
	options => { target_schema => 'live', tinyint1_as_boolean => 1, exclude_columns => 'item.ssn', heartbeat_interval => '50ms' })->sync;
is($bridge->sql('TABLE live.item'), '1|t', 'options choose the schema, the types and the columns');
is($bridge->sql(q{SELECT tableowner FROM pg_tables WHERE schemaname = 'live'}), 'app', "the table is the schema's owner's");
is($bridge->value(q{SELECT count(*) FROM pg_indexes WHERE schemaname = 'live'}), 2, 'with its key and its index');

$mysql->sql('INSERT INTO item VALUES (2, 0, 5); UPDATE item SET flag = 0; DELETE FROM item WHERE id = 1');
is_deeply([ @{ $bridge->sync->table_status('item') }{qw(state target_table rows_copied inserts updates deletes)} ],
	[ 'streaming', 'live.item', 1, 1, 1, 1 ], 'table_status counts');
like($bridge->status->{applied_position}, qr/^binlog[.]\d+:\d+$/, 'stream_status has the position');
is($bridge->value('SELECT count(*) FROM pg_replication_slots'), 0, 'there is no slot');
ok(poll_until('a beat has the position', sub {
	$mysql->sql(q{SELECT flushed_binlog_filename LIKE 'binlog.%' AND received_next_event_position > 4
	              AND update_timestamp >= flushed_timestamp FROM _cdc_bridge_heartbeat}) }), 'the heartbeat is in MySQL');

$bridge->call('add_table', 'other');
is($bridge->sync->sql('TABLE live."Other"'), 1, 'add_table copies a table');
$bridge->call('remove_table', 'Other');
$mysql->sql('INSERT INTO Other VALUES (2)');
is($bridge->sync->sql('TABLE live."Other"'), 1, 'remove_table leaves its rows');
$bridge->call('add_table', '`Other`');
is($bridge->sync->sql('TABLE live."Other" ORDER BY id'), "1\n2", 'it comes back with what it missed');

$bridge->sql('CREATE VIEW seen AS SELECT id FROM live.item; INSERT INTO live.item VALUES (99)');
my $reader = $bridge->session;
$reader->do('BEGIN ISOLATION LEVEL REPEATABLE READ; TABLE seen');
$bridge->call('resync', 'item');
is($bridge->sync->sql('TABLE seen'), 2, 'resync replaces the rows under a view');
is($reader->selectrow_array('SELECT count(*) FROM seen'), 2, 'and an open snapshot keeps the old ones');
$reader->do('COMMIT');

$mysql->sql(
	q{CREATE TABLE _item_new LIKE item; ALTER TABLE _item_new ADD more int DEFAULT 4;
	  INSERT INTO _item_new (id, ssn) VALUES (2, 5), (3, 5);
	  RENAME TABLE item TO _item_old, _item_new TO item; DROP TABLE _item_old});
is($bridge->sync->sql('SELECT * FROM live.item JOIN seen USING (id) ORDER BY id'), "2||4\n3||4", 'a swap of tables keeps the view');

$reader->do('BEGIN; LOCK live.item');
$mysql->sql('DELETE FROM item WHERE id = 3');
ok($bridge->wait_until(q{SELECT waiting_on ~ 'lock at the target' AND lag > '0' FROM cdc_bridge.stream_status}), 'a lock here is named');
$reader->do('COMMIT');

my $prepared = $mysql->session;
$prepared->do($_) for q{XA START 'x'}, 'INSERT INTO item (id) VALUES (7)', q{XA END 'x'}, q{XA PREPARE 'x'};
is($bridge->sync->sql('TABLE seen'), 2, 'a prepared transaction is not applied');
$bridge->call('alter_stream', undef, { syncpoint_interval => '100ms' });
$bridge->sync;
my $copies = $bridge->copies('item');
$prepared->do(q{XA COMMIT 'x'});
is($bridge->sync->sql('TABLE seen ORDER BY id'), "2\n7", 'its commit is, by a later worker');
is($bridge->copies('item'), $copies, 'without a copy');

$prepared->do($_) for q{XA START 'y'}, 'INSERT INTO item (id) VALUES (8)', q{XA END 'y'}, q{XA PREPARE 'y'};
$bridge->call('resync');
$bridge->sync;
$prepared->do(q{XA COMMIT 'y'});
is($bridge->sync->sql('SELECT max(id) FROM seen'), 8, 'one that was prepared before a copy is not lost');

$bridge->call('remove_table', 'Other');
$bridge->sync;
$prepared->do($_) for q{XA START 'z'}, 'INSERT INTO Other VALUES (3)', 'DELETE FROM item WHERE id = 7',
  q{XA END 'z'}, q{XA PREPARE 'z'};
$bridge->sync->call('add_table', '`Other`');
$bridge->sync;
$prepared->do(q{XA COMMIT 'z'});
is($bridge->sync->sql('SELECT max(id) FROM live."Other"'), 3, 'nor one that was prepared before its table joined');
unlike(slurp_file($bridge->pg->logfile), qr/without its position/, 'whose other rows commit with their position');

$prepared->do($_) for q{XA START 'w'}, 'INSERT INTO Other VALUES (4)', q{XA END 'w'}, q{XA PREPARE 'w'};
$bridge->sync->call('stop_stream');
$prepared->do(q{XA COMMIT 'w'});
$mysql->sql('INSERT INTO Other VALUES ' . join q{,}, map { "($_)" } 100 .. 400);
$bridge->call('alter_stream', undef, { batch_rows => 50 });
$bridge->call('start_stream');
is($bridge->sync->sql('SELECT count(*) FROM cdc_bridge.binlog_prepared'), 0, 'one that ends before a large transaction is forgotten');

ok($bridge->wait_until('SELECT count(*) > 2 FROM cdc_bridge.syncpoints'), 'syncpoints come by themselves');
$mysql->sql('INSERT INTO item (id) VALUES (9)');
ok($bridge->value(q{SELECT target_position::pg_lsn <= pg_current_wal_insert_lsn() FROM cdc_bridge.create_syncpoint('s')}), 'and on request');
is($bridge->sql('SELECT max(id) FROM seen'), 9, 'after all that was committed');

if ($mysql->is_mariadb)
{
	my @rows = (
		'00000000-0000-0000-0000-000000000000|0.0.0.0|::',
		'018f3c5e-0000-7000-8000-000000000000|10.0.0.0|2001:db8::',
		'123e4567-e89b-12d3-a456-426655442020|1.2.3.32|::ffff:1.2.3.4');
	my $insert = 'INSERT INTO address VALUES ' . join q{, }, map { "('" . s/[|]/', '/gr . "')" } @rows;
	$mysql->sql("CREATE TABLE address (u uuid PRIMARY KEY, four inet4, six inet6); $insert");
	$bridge->call('add_table', 'address');
	is($bridge->sync->sql('TABLE live.address ORDER BY u'), join("\n", @rows), 'UUID, INET4 and INET6 are copied');
	$mysql->sql("DELETE FROM address; $insert");
	is($bridge->sync->sql('TABLE live.address ORDER BY u'), join("\n", @rows), 'and read from the binlog');
}

# Each FLUSH TABLES gives a table a new id in the binlog, and this one's map takes 70 kB.
$mysql->sql('CREATE TABLE wide (' . join(q{, }, map { "c$_ tinyint" } 1 .. 900) . ')');
my @kilobytes;
for my $flushes (20, 200)
{
	$mysql->sql('FLUSH TABLES wide; INSERT INTO wide () VALUES ();' x $flushes);
	push @kilobytes, slurp_file('/proc/' . $bridge->sync->worker_pid . '/status') =~ /^RssAnon:\s*(\d+)/m;
}
cmp_ok($kilobytes[1] - $kilobytes[0], '<', 6000, 'the worker keeps no map under an old id');

$bridge->call('alter_stream', undef, { stall_threshold => '1s' });
$bridge->sync;
$mysql->freeze;
ok($bridge->wait_until(q{SELECT true FROM cdc_bridge.events WHERE kind = 'stalled'}), 'a frozen MySQL is a stall');
$mysql->thaw;

$bridge->sync->call('drop_stream');
is($mysql->sql('SELECT count(*) FROM _cdc_bridge_heartbeat'), 0, 'drop_stream removes the heartbeat');
is($bridge->sql('SELECT count(*) FROM cdc_bridge.binlog_tables'), 0, 'and the state');

$bridge->create_stream(tables => ['Other'], options => { target_schema => 'again' })->sync;
$mysql->stop;
like($bridge->error(q{SELECT cdc_bridge.drop_stream('s'); SET statement_timeout = 1; SELECT pg_sleep(10)}),
	qr/statement timeout/, 'a session that has dropped a stream while MySQL is down can still be cancelled');

done_testing();
