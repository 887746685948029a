# The time from a commit to its being visible at the target, at 1,000 transactions a second.
use strict;
use warnings;

use Time::HiRes qw(sleep);

use Bench::Measure      qw(create_marks mark_latency percentile seconds_of);
use Bench::Subscription qw(check_subscriber subscribe);
use Bench::Workloads    qw(tpcb_tables);

my $start_load = sub {
	my ($rig) = @_;
	return $rig->source->pgbench(
		qw(--no-vacuum --builtin=simple-update --protocol=prepared --client=8 --rate=1000 --time=900));
};

my $stop_load = sub {
	my ($rig, $load) = @_;
	$load->kill_kill;
	return $rig->source->wait_until(q{SELECT count(*) = 0 FROM pg_stat_activity WHERE application_name = 'pgbench'});
};

# The median milliseconds of an INSERT that commits by itself, with pauses up to so many seconds.
my $one_commit = sub {
	my ($session, $pause) = @_;
	my $id = $session->selectrow_array('SELECT least(min(id), 0) FROM marks');
	my $insert = sub { $session->do('INSERT INTO marks VALUES (' . --$id . ')') };
	my @times;
	for (1 .. 100)
	{
		sleep $pause * rand;
		push @times, 1000 * seconds_of($insert);
	}
	return percentile(50, @times);
};

# Reports the load's rate and the 99th percentile, and returns the median.
my $under_load = sub {
	my ($rig, $server, $reader) = @_;
	my $writer  = $rig->source->session;
	my $written = sub { $writer->selectrow_array('SELECT count(*) FROM pgbench_history') };
	mark_latency($writer, $reader);
	$rig->settle;

	my $load = $start_load->($rig);
	my ($before, @times) = scalar $written->();
	my $seconds = seconds_of(sub { @times = map { mark_latency($writer, $reader) } 1 .. $rig->scaled(600) });
	$rig->report->figure($server, 'load', ($written->() - $before) / $seconds, 'transactions/s');
	$stop_load->($rig, $load);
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

		my $commit = $one_commit->($reader, 0);
		my $load   = $start_load->($rig);
		$report->figure($server, 'one commit at the target',  $commit,                      'ms');
		$report->figure($server, 'the same, beside the load', $one_commit->($reader, 0.02), 'ms');
		$stop_load->($rig, $load);
		$report->figure($server, 'median', $median, 'ms', at_most => 2 * $builtin + $commit);
	}
};
