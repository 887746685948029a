# verify on a million rows, beside their initial copy.
use strict;
use warnings;

use Bench::Measure   qw(seconds_of);
use Bench::Workloads qw(fill_items items_table);

return sub {
	my ($rig) = @_;
	my ($source, $report) = ($rig->source, $rig->report);
	items_table($source);
	my $rows = fill_items($source, $rig->scaled(1_000_000));
	$source->sql('VACUUM ANALYZE');
	my $rate_of = sub { $rig->settle; $rows / seconds_of(@_) };

	for my $server ($rig->servers)
	{
		my $target = $rig->target($server);
		my $found;
		my $copy   = $rate_of->(sub { $target->create_stream->sync });
		my $verify = $rate_of->(
			sub {
				$found = $target->value(
					q{SELECT concat_ws(' ', rows_compared, missing + extra + different) FROM cdc_bridge.verify($1)},
					$target->stream);
			});
		die "verify found: $found\n" if $found ne "$rows 0";
		$target->call('drop_stream');
		$rig->check_equal($target);

		$report->rate($server, 'verify',       $verify, 'rows/s');
		$report->rate($server, 'initial copy', $copy,   'rows/s');
		$report->figure($server, 'against the copy', $verify / $copy, 'x', at_least => 2);
	}
};
