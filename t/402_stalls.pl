# A locked target table, a frozen MySQL and each frozen process stall the stream, which recovers.
use strict;
use warnings;

use Test::More;

use PostgreSQL::Test::Utils qw(slurp_file);

use CdcBridge::Fixture;
use CdcBridge::Poll qw(poll_until);

my $bridge = CdcBridge::Fixture->new;
$bridge->sql('CREATE TABLE t (id serial PRIMARY KEY); CREATE TABLE quiet (id int PRIMARY KEY)');
$bridge->create_stream(options =>
	  { heartbeat_interval => '200ms', stall_threshold => '3s', stall_warning_interval => '1h' })
  ->sync;

sub count_events
{
	my ($kind) = @_;
	return $bridge->value('SELECT count(*) FROM cdc_bridge.events WHERE kind = $1', $kind);
}

sub has_recovered
{
	my ($cause) = @_;
	$bridge->is_equal("the data is equal after $cause");
	is_deeply(
		[ @{ $bridge->status }{qw(state stalled_for no_progress_count retry_count last_error)} ],
		[ 'streaming', undef, 0, 0, undef ],
		'progress clears it all');
	return;
}

my $locker = $bridge->mysql->session;
my ($locker_id) = $locker->selectrow_array('SELECT connection_id()');
$locker->do('LOCK TABLES t WRITE');
$bridge->sql('INSERT INTO t DEFAULT VALUES');
my $worker = $bridge->worker_pid;
my $before = $bridge->wait_for_state('stalled');
like($bridge->wait_until(q{SELECT waiting_on FROM cdc_bridge.stream_status WHERE waiting_on ~ 'lock'}),
	qr/lock/, 'waiting_on names the lock');
is($bridge->sql('SELECT table_name FROM cdc_bridge.table_status WHERE stalled AND no_progress_count > 0'),
	'public.t', 'only the table concerned is marked');

$bridge->wait_until(
	q{SELECT pid <> $1 AND stalled_for > '4.5s' AND state = 'stalled' FROM cdc_bridge.stream_status},
	$worker);
my $after = $bridge->status;
like($after->{last_error}, qr/stalled: no progress/, 'the threshold restarts the worker');
cmp_ok($after->{no_progress_count}, '>', $before->{no_progress_count}, 'the count rises');
is($after->{last_progress_at}, $before->{last_progress_at}, 'last_progress_at stands still');
ok($bridge->value(q{SELECT lag > '4s' FROM cdc_bridge.stream_status}), 'lag outlasts the worker');
is($bridge->table_status('t')->{last_activity_at}, undef, 'the table shows no activity');
$locker->disconnect;
has_recovered('a locked table');
is(count_events('stalled') . q{ } . count_events('recovered'), '1 1', 'one stall, one recovery');

$bridge->mysql->freeze;
like($bridge->wait_for_state('stalled')->{waiting_on},
	qr/network|target|MySQL/, 'a beat alone reveals a frozen MySQL');
$bridge->sql('INSERT INTO t DEFAULT VALUES');
$bridge->mysql->thaw;
has_recovered('a frozen MySQL');

$bridge->call('alter_stream', undef, { heartbeat_interval => '0' });
$worker = $bridge->sync->worker_pid;
kill 'STOP', $worker;
$bridge->sql('INSERT INTO t DEFAULT VALUES');
like($bridge->wait_for_state('stalled')->{waiting_on},
	qr/worker/, 'a frozen worker is seen, even without beats');
ok($bridge->value(q{SELECT lag > '1s' FROM cdc_bridge.stream_status}), 'and lags');
has_recovered('a frozen worker');
isnt($bridge->worker_pid, $worker, 'which was replaced');

$bridge->call('alter_stream', undef,
	{ heartbeat_interval => '200ms', batch_rows => 10, copy_rate_limit => '1kB' });

# In one transaction, or the copy may end before there are rows.
$bridge->sql('BEGIN; CREATE TABLE big (id int PRIMARY KEY); INSERT INTO big SELECT generate_series(1, 5000); COMMIT');
$bridge->wait_until(q{SELECT rows_copied > 0 FROM cdc_bridge.table_status WHERE table_name ~ 'big'});
my $copier = $bridge->pid_of('copier');
kill 'STOP', $copier;
ok( $bridge->wait_until(q{SELECT true FROM cdc_bridge.events WHERE detail->>'error' ~ 'copier did not respond'}),
	'a frozen copier is seen, although beats get through');
ok(poll_until('the copier is gone', sub { !kill 0, $copier }), 'and is ended');
$bridge->call('alter_stream', undef, { batch_rows => undef, copy_rate_limit => undef });
has_recovered('a frozen copier');

# The launcher would thaw the supervisor too soon to be sure of seeing it.
my $launcher = $bridge->pid_of('launcher');
kill 'STOP', $launcher, $bridge->pid_of('supervisor');
$bridge->sql('SELECT pg_terminate_backend(pid) FROM cdc_bridge.stream_status; INSERT INTO t DEFAULT VALUES');
like($bridge->wait_for_state('stalled')->{waiting_on}, qr/supervisor/, 'a frozen supervisor is seen');
ok($bridge->value(q{SELECT lag > '1s' FROM cdc_bridge.stream_status}), 'and its stream is not current');
kill 'CONT', $launcher;
$bridge->pg->reload;
has_recovered('a frozen supervisor');

my $log = slurp_file($bridge->pg->logfile);
is(scalar(() = $log =~ /WARNING:.* is stalled/g), 1, 'all stalls within the interval warn once');
unlike($log, qr/terminating any other active server processes/, 'the server never restarted');

done_testing();
