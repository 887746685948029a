# A backlog with few conflicts, to a target that is a round trip of 10 ms away.
use strict;
use warnings;

use Bench::Backlog qw(drain stopped_stream);
use Bench::Measure qw(create_marks mark);
use Bench::Proxy;
use Bench::Workloads qw(items_table transactions);

return sub {
	my ($rig) = @_;
	my ($source, $report) = ($rig->source, $rig->report);
	my $count = $rig->scaled(300_000);
	my (%target, @proxies);

	items_table($source);
	create_marks($source);
	for my $server ($rig->servers)
	{
		for my $workers (1, 4)
		{
			my $target = $target{$server}{$workers} = $rig->target($server);
			push @proxies, Bench::Proxy->new($target->mysql->port, 0.010);
			stopped_stream($target,
				url     => $target->url(port => $proxies[-1]->port),
				options => { workers => $workers });
		}
	}
	transactions($source, $count,
		'INSERT INTO items SELECT i * 4 + g, g, i, md5(i::text) FROM generate_series(0, 3) g');
	my $mark = mark($source->session);

	for my $server ($rig->servers)
	{
		my %seconds;
		for my $workers (1, 4)
		{
			($seconds{$workers}, undef, my $cores) = drain($rig, $target{$server}{$workers}, $mark);
			$report->rate($server, "cdc_bridge, workers = $workers", 4 * $count / $seconds{$workers}, 'changes/s');
			$report->figure($server, "in use with workers = $workers", $cores, 'cores');
		}
		$report->figure($server, 'four workers against one', $seconds{1} / $seconds{4}, 'x', at_least => 2);
	}
};
