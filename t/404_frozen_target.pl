# Nothing on the source waits for a frozen MySQL.  No stall ends such a wait here, and MySQL thaws only
# afterwards, so a statement that did wait would run into the tests' timeout.
use strict;
use warnings;

use Test::More;

use CdcBridge::Fixture;
use CdcBridge::Poll qw(timeout);

my $bridge = CdcBridge::Fixture->new(pg_conf => 'statement_timeout = ' . timeout() . 's');
my $admin  = $bridge->with(database => 'postgres');

sub while_frozen
{
	my ($name, $action) = @_;
	$bridge->sync->mysql->freeze;
	$bridge->sql('INSERT INTO t DEFAULT VALUES');
	$bridge->wait_until(q{SELECT lag > '0' FROM cdc_bridge.stream_status});
	ok(eval { $action->(); 1 }, "$name finishes while MySQL is frozen") or diag($@);
	$bridge->mysql->thaw;
	return;
}

sub start_afresh
{
	$bridge->reset->sql('CREATE TABLE t (id serial PRIMARY KEY)');
	return $bridge->create_stream(options => { stall_threshold => '1d' });
}

sub leaves_nothing
{
	my ($name) = @_;
	is($admin->sql('SELECT count(*) FROM pg_replication_slots'), 0, "$name leaves no slot");
	return ok(
		$admin->wait_until(
			q{SELECT count(*) = 0 FROM pg_stat_activity
			  WHERE backend_type ~ '^cdc_bridge (worker|copier|supervisor)'}),
		'and no process');
}

start_afresh();
while_frozen('fast shutdown', sub { $bridge->pg->stop('fast') });
$bridge->pg->start;
$bridge->is_equal('the stream resumes after it');

while_frozen('stop_stream', sub { $bridge->call('stop_stream') });
is($bridge->sql('SELECT active FROM pg_replication_slots'), 'f', 'the slot is released');
$bridge->call('start_stream');
$bridge->is_equal('the stream resumes after it');

while_frozen('drop_stream', sub { $bridge->call('drop_stream') });
leaves_nothing('drop_stream');

start_afresh();
while_frozen('DROP EXTENSION', sub { $bridge->sql('DROP EXTENSION cdc_bridge') });
leaves_nothing('DROP EXTENSION');

start_afresh();
while_frozen('DROP DATABASE', sub { $admin->sql('DROP DATABASE src') });
leaves_nothing('DROP DATABASE');

done_testing();
