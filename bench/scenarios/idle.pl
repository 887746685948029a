# What an idle stream costs, over one heartbeat interval.
use strict;
use warnings;

use Bench::Measure   qw(idle_cpu_percent);
use Bench::Workloads qw(numbered_tables);

return sub {
	my ($rig) = @_;
	numbered_tables($rig->source, 10);
	for my $server ($rig->servers)
	{
		my $target = $rig->target($server)->create_stream->sync;
		$rig->report->figure($server, 'processor time', idle_cpu_percent($target, $rig->scaled(10)),
			'% of a core', at_most => 1);
		$rig->check_equal($target);
		$target->call('drop_stream');
	}
};
