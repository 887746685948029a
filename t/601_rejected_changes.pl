# A change that the target rejects stops the stream just before its transaction, or is set aside.
use strict;
use warnings;

use Test::More;

use CdcBridge::Fixture;

my $bridge = CdcBridge::Fixture->new;
my $mysql  = $bridge->mysql;

sub ids { return $mysql->sql('SELECT group_concat(id ORDER BY id) FROM t') }

sub while_stopped
{
	my ($script) = @_;
	$bridge->call('stop_stream');
	$bridge->sql($script);
	return $bridge->call('start_stream');
}

# Returns once the changed table has been compared, which would otherwise race with the skipped rows.
sub alter_target
{
	my ($statement) = @_;
	$bridge->call('stop_stream');
	$mysql->sql($statement);
	$bridge->call('start_stream');
	return $bridge->sync;
}

$bridge->sql('CREATE TABLE t (id int PRIMARY KEY, v int)');
$bridge->create_stream(options => { batch_rows => 20 })->sync;
alter_target('ALTER TABLE t ADD CONSTRAINT positive CHECK (v >= 0)');

while_stopped(
	'INSERT INTO t VALUES (1, 1); INSERT INTO t VALUES (2, 2), (4711, -1); INSERT INTO t VALUES (3, 3)');
like(
	$bridge->wait_for_failure,
	qr{public[.]t at [0-9A-F]+/[0-9A-F]+.*\(id\)=\(4711\).*positive.*skip_transaction}s,
	'the error names the table, the position, the key and the cause');
is(ids(), '1', 'the target has all that came before, and nothing after');
is($bridge->table_status('t')->{state}, 'failed', 'the table is blamed');

$bridge->call('alter_stream', undef, { on_error => 'skip' });
$bridge->sync;
is(ids(), '1,2,3', 'on_error = skip leaves out just that row');

$bridge->sql('INSERT INTO t SELECT g, CASE WHEN g % 50 = 0 THEN -1 ELSE 0 END FROM generate_series(101, 300) g');
$bridge->sync->pg->restart;
$bridge->sync;
is($mysql->sql('SELECT count(*) FROM t WHERE id > 100'), 196, 'so it does in a transaction of many pieces');
is( $bridge->value(
		q{SELECT string_agg(row_data->>'id', ',' ORDER BY (row_data->>'id')::int) FROM cdc_bridge.rejected_rows}),
	'150,200,250,300,4711',
	'each rejected row is on record once');

while_stopped('UPDATE t SET v = 0 WHERE v < 0; INSERT INTO t VALUES (7, -1); DELETE FROM t WHERE id = 1');
$bridge->sql('DELETE FROM t WHERE id = 7');
$bridge->is_equal('rows that were set aside arrive once they are mended');

for my $key ('PRIMARY KEY', q{})
{
	$bridge->reset->sql(
		"CREATE TABLE t (id int $key, v float8); ALTER TABLE t REPLICA IDENTITY FULL; INSERT INTO t VALUES (1, 1), (2, 2)");
	$bridge->create_stream(options => { on_error => 'skip' })->sync;
	alter_target('ALTER TABLE t ADD CHECK (v >= 0)');
	$bridge->sql(q{UPDATE t SET id = id + 10, v = CASE id WHEN 1 THEN -1 ELSE 'NaN'::float8 END});
	$bridge->sync->sql('UPDATE t SET v = 5; INSERT INTO t VALUES (1, 6)');
	$bridge->is_equal('a row that is set aside as it moves leaves nothing behind, ' . ($key ? 'with a key' : 'without one'));
}

$bridge->call('alter_stream', undef, { on_error => 'stop', unfit_values => 'null' });
$bridge->sql(q{INSERT INTO t VALUES (3, 'Infinity')});
$bridge->sync->call('alter_stream', undef, { unfit_values => 'nearest' });
$bridge->sql('DELETE FROM t WHERE id = 3');
$bridge->is_equal('without a key, a row is found although its substitute would be another now');

$bridge->reset->sql('CREATE TABLE t (id int, v int); INSERT INTO t VALUES (1, 1)');
$bridge->create_stream->sync;
$bridge->sql('INSERT INTO t VALUES (2, 2); UPDATE t SET v = 5');
my ($hint) = $bridge->wait_for_failure =~ /(ALTER TABLE .*)/;
is(ids(), '1,2', 'an UPDATE without a replica identity stops the stream');
$bridge->sql($hint);
$bridge->is_equal('its hint gets the stream past it');

$bridge->reset->sql(
	q{CREATE TABLE t (id int PRIMARY KEY, v int, a text NOT NULL, b jsonb NOT NULL);
	  ALTER TABLE t ALTER a SET STORAGE EXTERNAL, ALTER b SET STORAGE EXTERNAL;
	  INSERT INTO t SELECT g, 0, repeat('a', 3000) || g, to_jsonb(repeat('b', CASE WHEN g <= 50 THEN 3000 ELSE 3 END))
	  FROM generate_series(1, 100) g});
$bridge->create_stream(options => { heartbeat_interval => 0 })->sync;
my $before = $mysql->counter('Com_update');
$bridge->sql('UPDATE t SET v = id % 2');
$bridge->is_equal('updates leave large values as they are, also where they change nothing');
cmp_ok($mysql->counter('Com_update') - $before, '<', 50, 'and share their statements');
$mysql->sql('DELETE FROM t WHERE id = 7');
$bridge->sql('UPDATE t SET v = 1');
like($bridge->wait_for_failure, qr/\(id\)=\(7\).*does not have the row/s, 'one whose row is missing stops the stream');
is($mysql->sql('SELECT count(*), sum(v) FROM t'), '99|49', 'and puts nothing in its place');

$mysql->sql('SET GLOBAL local_infile = 1');
$bridge->reset->sql('CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t SELECT generate_series(1, 20000)');
$before = $mysql->counter('Com_load');
$bridge->create_stream->is_equal('narrow rows arrive');
cmp_ok($mysql->counter('Com_load'), '>', $before, 'as a file');

# LOAD DATA would only warn of each of these.
my %obstacles = (
	'a check'     => 'ALTER TABLE t ADD CHECK (id <> 77)',
	'a duplicate' => q{INSERT INTO t VALUES (77, 'theirs')},
	'a NULL'      => 'ALTER TABLE t MODIFY v TEXT NOT NULL');
for my $obstacle (sort keys %obstacles)
{
	$bridge->reset->sql('CREATE TABLE t (id int PRIMARY KEY, v text)');
	$bridge->create_stream->sync;
	$mysql->sql($obstacles{$obstacle});
	$bridge->sql(q{INSERT INTO t SELECT g, CASE WHEN g <> 77 THEN repeat('v', 400) END FROM generate_series(1, 1000) g});
	like($bridge->wait_for_failure, qr/\(id\)=\(77\)/, "$obstacle among rows that are loaded as a file is named");
	is($mysql->sql('SELECT count(*) FROM t WHERE id <> 77'), 0, 'and none of them arrives');
}

done_testing();
