# Workers are retried and restarted, failures remembered, and orphaned slots removed.
use strict;
use warnings;

use Test::More;

use CdcBridge::Fixture;

my $bridge = CdcBridge::Fixture->new;
my $admin  = $bridge->with(database => 'postgres');
my $write  = 'INSERT INTO t (v) VALUES (1)';
$bridge->sql('CREATE TABLE t (id serial PRIMARY KEY, v float8)');
$bridge->create_stream->sync;

for my $kind (qw(worker supervisor launcher))
{
	my $pid = $bridge->pid_of($kind);
	$bridge->sql("SELECT pg_terminate_backend($pid, 60000); $write");
	$bridge->is_equal("the stream outlives its $kind");
}

$bridge->mysql->stop;
$bridge->sql($write);
$bridge->wait_until('SELECT retry_count >= 2 FROM cdc_bridge.stream_status');
my $status = $bridge->status;
is($status->{state}, 'retrying', 'a MySQL that is down is retried');
like($status->{last_error}, qr/connect/, 'with its error');
$bridge->mysql->start;
$bridge->is_equal('until it is back');
is_deeply([ @{ $bridge->status }{qw(retry_count last_error)} ], [ 0, undef ], 'which clears both');

for my $drop ('DROP EXTENSION cdc_bridge', q{SELECT cdc_bridge.drop_stream('s')})
{
	$bridge->sql("BEGIN; $drop; ROLLBACK; BEGIN; SAVEPOINT s; $drop; ROLLBACK TO s; $write; COMMIT");
	$bridge->is_equal("a rolled-back $drop loses nothing");
}

$admin->sql('CREATE DATABASE twin TEMPLATE src');
$bridge->sql($write);
$bridge->is_equal('a streaming database can serve as a template');
my $twin = $bridge->with(database => 'twin');
like($twin->error(q{SELECT cdc_bridge.wait_for_sync('s')}),
	qr/owned by another server/, "the copy's stream does not run");
$twin->call('drop_stream');
$bridge->sql($write);
$bridge->is_equal('and dropping it leaves the original alone');

$bridge->sql(q{INSERT INTO t (v) VALUES ('NaN')});
my $failure = $bridge->wait_for_failure;
$admin->sql(
	q{SELECT pg_create_logical_replication_slot(name, 'cdc_bridge')
	  FROM unnest('{cdc_bridge_gone_0123456789abcdef, cdc_bridge_mine}'::text[]) name;
	  ALTER DATABASE src SET default_transaction_read_only = on;
	  ALTER DATABASE src SET default_transaction_isolation = serializable;
	  ALTER DATABASE src SET search_path = nowhere});
$bridge->pg->restart;
is( $admin->wait_until(
		q{SELECT min(slot_name::text) FROM pg_replication_slots WHERE database = 'postgres'
		  HAVING count(*) = 1}),
	'cdc_bridge_mine',
	'only a slot named as ours are is taken for an orphan');
is( $admin->wait_until(
		q{SELECT min(datname::text) FROM pg_stat_activity
		  WHERE backend_type = 'cdc_bridge supervisor' HAVING every(datname = 'src')}),
	'src',
	'a supervisor stays only where there are streams');
is($bridge->wait_for_failure, $failure, 'a failure is remembered across a restart');
is($bridge->pid_of('worker'), undef,    'and is not retried');

is( $bridge->sql(
		q{SET default_transaction_read_only = off;
		  SELECT FROM cdc_bridge.alter_stream('s', options => '{"unfit_values": "null"}');
		  SELECT FROM cdc_bridge.start_stream('s');
		  SELECT state <> 'failed', last_error FROM cdc_bridge.stream_status}),
	't|',
	'start_stream clears it at once');
is($bridge->sync->mysql->sql('SELECT count(*) FROM t WHERE v IS NULL'),
	1, "the database's own defaults do not hinder the stream");

done_testing();
