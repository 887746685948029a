# A stream that is interrupted under load goes on by itself, and loses and doubles nothing.
use strict;
use warnings;

use Test::More;

use CdcBridge::Faults qw(churn_table faults fixture_for_faults inflict no_other_crash start_churn);
use CdcBridge::Poll   qw(poll_until);

my $bridge = fixture_for_faults();
my @tables = qw(keyed keyless);

sub wait_for_traffic
{
	my $updates = sub { $bridge->mysql->sql('SELECT count(*) FROM keyed WHERE n > 0') };
	my $before  = $updates->();
	return poll_until('changes arrive', sub { $updates->() > $before + 5 });
}

churn_table($bridge, $_, $_ eq 'keyed', 5000) for @tables;
$bridge->sql('CREATE TABLE log (n int)');
$bridge->create_stream(options => { batch_rows => 50 })->sync;

for my $fault (faults())
{
	my $load = start_churn($bridge, @tables);
	wait_for_traffic();
	inflict($bridge, $fault);
	$load->kill_kill;
	$bridge->is_equal("equal after $fault under load");
}

# A lock at the target holds a transaction half applied until the fault has struck.
for my $fault (faults())
{
	my $holder = $bridge->mysql->session;
	$holder->do('BEGIN');
	$holder->do('SELECT * FROM keyed FOR UPDATE');
	$bridge->sql(
		'BEGIN; INSERT INTO log SELECT generate_series(1, 200); UPDATE keyed SET n = n + 1 WHERE id < 99; COMMIT'
	);
	poll_until(
		'the transaction waits for the lock',
		sub {
			$bridge->mysql->sql(
				q{SELECT count(*) FROM information_schema.processlist
				  WHERE user = 'bridge' AND info LIKE '%`keyed`%'});
		});
	inflict($bridge, $fault);
	undef $holder;
	$bridge->is_equal("equal after $fault in the middle of a transaction");
}
no_other_crash($bridge);

done_testing();
