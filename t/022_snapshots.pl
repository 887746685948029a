# Every snapshot of the target shows whole transactions, in their order: pgbench's balances agree.
use strict;
use warnings;

use Test::More;

use CdcBridge::Fixture;
use CdcBridge::Poll qw(poll_until);

my $bridge = CdcBridge::Fixture->new->pgbench_tables(1);

# Reads snapshots until it has seen that many different ones; returns those that do not balance.
sub unbalanced_snapshots
{
	my ($wanted) = @_;
	my $reader = $bridge->mysql->session;
	my (%seen, @unbalanced);
	poll_until(
		"$wanted different snapshots are seen",
		sub {
			$reader->do('START TRANSACTION WITH CONSISTENT SNAPSHOT');
			my ($transactions, @sums) = $reader->selectrow_array(
				'SELECT count(*), coalesce(sum(delta), 0), (SELECT sum(abalance) FROM pgbench_accounts),
				        (SELECT sum(tbalance) FROM pgbench_tellers),
				        (SELECT sum(bbalance) FROM pgbench_branches)
				 FROM pgbench_history');
			push @unbalanced, "@sums" if grep { $_ != $sums[0] } @sums;
			$seen{$transactions} = 1;
			return keys %seen >= $wanted;
		});
	return @unbalanced;
}

sub start_load
{
	return $bridge->pgbench(qw(--no-vacuum --client=3 --rate=500 --time=600));
}

my $load = start_load();
$bridge->create_stream->sync;
is_deeply([ unbalanced_snapshots(25) ], [], 'balanced from the end of the copy on');

# Each restart leaves a backlog, which small batches spread over all connections.
for my $workers (1, 4, 8)
{
	$bridge->call('stop_stream');
	my $goal = 300 + $bridge->value('SELECT count(*) FROM pgbench_history');
	$bridge->wait_until('SELECT count(*) > $1 FROM pgbench_history', $goal);
	$bridge->call('alter_stream', undef, { workers => $workers, batch_rows => 10 });
	$bridge->call('start_stream');
	is_deeply([ unbalanced_snapshots(25) ], [], "balanced with $workers workers");
}

$load->kill_kill;
$bridge->is_equal('equal in the end');

done_testing();
