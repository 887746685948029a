# One transaction of ten million rows must stay within memory_limit, 256 MB, and a small constant.
use strict;
use warnings;

use Bench::Backlog   qw(drain stopped_stream);
use Bench::Measure   qw(create_marks mark);
use Bench::Workloads qw(fill_items items_table);

return sub {
	my ($rig) = @_;
	my ($source, $report) = ($rig->source, $rig->report);
	items_table($source);
	create_marks($source);
	my %target = map { $_ => stopped_stream($rig->target($_)) } $rig->servers;
	my $rows   = fill_items($source, $rig->scaled(10_000_000));
	my $mark   = mark($source->session);

	for my $server ($rig->servers)
	{
		my ($seconds, $peak) = drain($rig, $target{$server}, $mark);
		$report->figure($server, 'cdc_bridge', $rows / $seconds, 'changes/s');
		$report->figure($server, 'peak memory', $peak, 'MB', at_most => 256 + 32);
	}
};
