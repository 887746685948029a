# TPC-B backlogs of 100,000 transactions and of ten times as many: time and peak memory.
use strict;
use warnings;

use Bench::Backlog   qw(drain stopped_stream);
use Bench::Measure   qw(create_marks mark);
use Bench::Workloads qw(tpcb_tables transactions);

return sub {
	my ($rig) = @_;
	my ($source, $report) = ($rig->source, $rig->report);
	my $scale = $rig->scaled(10);
	my %seconds;

	# pgbench's transaction, without the round trips that would make the backlog slow to write.
	my $block = qq{
		DECLARE
			account int := 1 + floor(random() * 100000 * $scale);
			teller int := 1 + floor(random() * 10 * $scale);
			branch int := 1 + floor(random() * $scale);
			amount int := random() * 10000 - 5000;
		BEGIN
			UPDATE pgbench_accounts SET abalance = abalance + amount WHERE aid = account;
			UPDATE pgbench_tellers SET tbalance = tbalance + amount WHERE tid = teller;
			UPDATE pgbench_branches SET bbalance = bbalance + amount WHERE bid = branch;
			INSERT INTO pgbench_history VALUES (teller, branch, account, amount, now());
		END};
	tpcb_tables($source, $scale);
	create_marks($source);

	for my $count (map { $_ * $rig->scaled(100_000) } 1, 10)
	{
		my %target = map { $_ => stopped_stream($rig->target($_)) } $rig->servers;
		transactions($source, $count, $block);
		my $mark = mark($source->session);
		for my $server ($rig->servers)
		{
			my ($seconds, $peak) = drain($rig, $target{$server}, $mark);
			push @{ $seconds{$server} }, $seconds;
			$report->figure($server, "$count transactions", $seconds, 's');
			$report->figure($server, "$count transactions, peak memory", $peak, 'MB', at_most => 256);
		}
	}
	$report->figure($_, 'time for ten times the size', $seconds{$_}[1] / $seconds{$_}[0], 'x', at_most => 10)
	  for $rig->servers;
};
