# The time from a commit to its being visible at the target, at 1,000 transactions a second.
use strict;
use warnings;

use Bench::Measure      qw(create_marks mark_latency percentile seconds_of);
use Bench::Subscription qw(check_subscriber subscribe);
use Bench::Workloads    qw(tpcb_tables);

# Reports the load's rate and the 99th percentile, and returns the median.
my $under_load = sub {
	my ($rig, $server, $reader) = @_;
	my $writer  = $rig->source->session;
	my $written = sub { $writer->selectrow_array('SELECT count(*) FROM pgbench_history') };
	mark_latency($writer, $reader);
	$rig->settle;

	my $load = $rig->source->pgbench(
		qw(--no-vacuum --builtin=simple-update --protocol=prepared --client=8 --rate=1000 --time=900));
	my ($before, @times) = scalar $written->();
	my $seconds = seconds_of(sub { @times = map { mark_latency($writer, $reader) } 1 .. $rig->scaled(600) });
	$rig->report->figure($server, 'load', ($written->() - $before) / $seconds, 'transactions/s');
	$load->kill_kill;
	$rig->source->wait_until(q{SELECT count(*) = 0 FROM pg_stat_activity WHERE application_name = 'pgbench'});
	mark_latency($writer, $reader);

	$rig->report->figure($server, '99th percentile', percentile(99, @times), 'ms');
	return percentile(50, @times);
};

return sub {
	my ($rig) = @_;
	my ($source, $report) = ($rig->source, $rig->report);
	delete local $ENV{PGAPPNAME};
	tpcb_tables($source, 1);
	create_marks($source);
	$source->sql('ALTER DATABASE src SET synchronous_commit = on');

	subscribe($rig);
	$rig->subscriber->sql('ALTER SUBSCRIPTION builtin ENABLE');
	my $builtin = $under_load->($rig, 'postgres', $rig->subscriber->session);
	$report->figure('postgres', 'median', $builtin, 'ms');
	check_subscriber($rig);
	$rig->subscriber->sql('DROP SUBSCRIPTION builtin');

	for my $server ($rig->servers)
	{
		my $target = $rig->target($server)->create_stream->sync;
		my $reader = $target->mysql->session;
		my $median = $under_load->($rig, $server, $reader);
		$rig->check_equal($target->sync);
		$target->call('drop_stream');

		my $insert = sub { $reader->do("INSERT INTO marks VALUES (-$_)") };
		my $commit = 1000 * percentile(50, map { seconds_of($insert) } 1 .. 100);
		$report->figure($server, 'one commit at the target', $commit, 'ms');
		$report->figure($server, 'median', $median, 'ms', at_most => 2 * $builtin + $commit);
	}
};
