package Bench::Backlog;

=head1 NAME

Bench::Backlog - makes one backlog and lets each contender drain it in turn

=head1 SYNOPSIS

  drain_backlog($rig, $load);

The source holds the tables as they are before the backlog. The load makes the backlog.
C<drain_backlog> reports the bridge beside the built-in subscription, row-at-a-time, the floor and the
backlog merged whole; its parts serve scenarios that compare something else.

=cut

use strict;
use warnings;

use Carp       qw(croak);
use Exporter   qw(import);
use List::Util qw(max);

use Bench::Changes      qw(record_changes recorded_changes);
use Bench::Measure      qw(await create_marks mark private_megabytes seconds_and_cores seconds_of visible);
use Bench::ReadyMade    qw(ready_made run_ready_made);
use Bench::Subscription qw(check_subscriber subscribe);

our @EXPORT_OK = qw(drain drain_backlog drain_subscription stopped_stream);

my $POLL_INTERVAL = 0.005;

sub stopped_stream
{
	my ($target, %arguments) = @_;
	$target->create_stream(%arguments)->sync->call('stop_stream');
	$target->wait_until('SELECT NOT active FROM pg_replication_slots WHERE slot_name = $1',
		$target->status->{slot_name});
	return $target;
}

# Returns the seconds from start_stream until the mark is visible, the worker's peak megabytes, and
# the cores in use.
sub drain
{
	my ($rig, $target, $mark) = @_;
	my ($reader, $source) = ($target->mysql->session, $target->session);
	my ($worker, $peak, $polls) = (undef, 0, 0);
	my $arrived = sub {
		$worker //= $source->selectrow_array(
			q{SELECT pid FROM pg_stat_activity WHERE backend_type = 'cdc_bridge worker'});
		$peak = max($peak, private_megabytes($worker)) if $worker;
		croak $target->wait_for_failure if ++$polls % 400 == 0 && $target->status->{state} eq 'failed';
		return visible($reader, $mark);
	};

	$rig->settle;
	my ($seconds, $cores) = seconds_and_cores(
		sub {
			$source->do('SET synchronous_commit = on');
			$source->do('SELECT cdc_bridge.start_stream($1)', undef, $target->stream);
			await($POLL_INTERVAL, $arrived);
		});
	$target->call('drop_stream');
	$rig->check_equal($target);
	return ($seconds, $peak, $cores);
}

sub drain_subscription
{
	my ($rig, $mark) = @_;
	my $session = $rig->subscriber->session;
	$rig->settle;
	my $seconds = seconds_of(
		sub {
			$session->do('ALTER SUBSCRIPTION builtin ENABLE');
			await($POLL_INTERVAL, sub { visible($session, $mark) });
		});
	$session->do('DROP SUBSCRIPTION builtin');
	check_subscriber($rig);
	return $seconds;
}

sub _copied
{
	my ($target) = @_;
	$target->create_stream->sync->call('drop_stream');
	return $target;
}

# With headline => 1, it also runs one worker, and holds the ratios to the goals for TPC-B.  With
# one_transaction => 1, the floor is the backlog merged whole.
sub drain_backlog
{
	my ($rig, $load, %params) = @_;
	my ($source, $report) = ($rig->source, $rig->report);
	my (%bridge, %single, %in_batches, %whole);

	create_marks($source);
	$source->sql('VACUUM ANALYZE');
	for my $server ($rig->servers)
	{
		$in_batches{$server} = _copied($rig->target($server));
		$whole{$server}      = _copied($rig->target($server)) if !$params{one_transaction};
		$bridge{$server}     = stopped_stream($rig->target($server));
		$single{$server}     = stopped_stream($rig->target($server), options => { workers => 1 })
		  if $params{headline};
	}
	subscribe($rig);
	record_changes($source);
	$load->();
	my $mark    = mark($source->session);
	my $sql     = ready_made($in_batches{ ($rig->servers)[0] }, recorded_changes($source), whole => scalar %whole);
	my $changes = $sql->{whole}[0];

	my $builtin = $changes / drain_subscription($rig, $mark);
	$report->rate('postgres', 'built-in subscription', $builtin, 'changes/s');
	for my $server ($rig->servers)
	{
		my ($row_rate, $floor) = map { run_ready_made($rig, $in_batches{$server}, $sql->{$_}) } qw(single batches);
		my ($seconds, $peak) = drain($rig, $bridge{$server}, $mark);
		my $rate  = $changes / $seconds;
		my $whole = $whole{$server} && run_ready_made($rig, $whole{$server}, $sql->{whole});
		$rig->check_equal($_) for $in_batches{$server}, $whole{$server} // ();
		my $has_goals = $params{headline} && $server eq 'mysql';

		$report->rate($server, 'cdc_bridge',    $rate,     'changes/s');
		$report->rate($server, 'floor',         $floor,    'changes/s');
		$report->rate($server, 'merged whole',  $whole,    'changes/s') if $whole;
		$report->rate($server, 'row at a time', $row_rate, 'changes/s');
		$report->figure($server, 'against the floor',    $rate / $floor, 'x', at_least => 0.8);
		$report->figure($server, 'against merged whole', $rate / $whole, 'x') if $whole;
		$report->figure($server, 'against built-in', $rate / $builtin, 'x',
			$has_goals ? (at_least => 2) : ());
		$report->figure($server, 'against row at a time', $rate / $row_rate, 'x',
			$has_goals ? (at_least => 20) : ());
		$report->figure($server, 'peak memory', $peak, 'MB');
		next if !$single{$server};

		my ($single_seconds) = drain($rig, $single{$server}, $mark);
		$report->figure($server, 'four workers against one', $single_seconds / $seconds, 'x',
			at_least => 0.95);
	}
	return;
}

1;
