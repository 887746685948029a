# Adding a table of five million rows under pgbench load: its copy rate and the other tables' lag.
use strict;
use warnings;

use Bench::Measure   qw(create_marks mark_latency percentile seconds_of);
use Bench::Workloads qw(fill_items items_table tpcb_tables);

return sub {
	my ($rig) = @_;
	my ($source, $report) = ($rig->source, $rig->report);
	tpcb_tables($source, 1);
	create_marks($source);
	items_table($source);
	my $rows = fill_items($source, $rig->scaled(5_000_000));
	$source->sql('VACUUM ANALYZE');

	for my $server ($rig->servers)
	{
		my $target = $rig->target($server)->create_stream(tables => [qw(pgbench_* marks)])->sync;
		my ($writer, $reader) = ($source->session, $target->mysql->session);
		my $copied = q{SELECT state = 'streaming' FROM cdc_bridge.table_status WHERE target_table = 'items'};
		my @lags;

		$rig->settle;
		my $load    = $source->pgbench(qw(--no-vacuum --protocol=prepared --client=2 --rate=1000 --time=900));
		my $seconds = seconds_of(
			sub {
				$target->call('add_table', 'items');
				push @lags, mark_latency($writer, $reader) while !@lags || !$writer->selectrow_array($copied);
			});
		$load->kill_kill;
		$rig->check_equal($target->sync);
		$target->call('drop_stream');

		$report->figure($server, 'copy rate', $rows / $seconds, 'rows/s');
		$report->figure($server, 'lag of the other tables, median',  percentile(50,  @lags), 'ms');
		$report->figure($server, 'lag of the other tables, highest', percentile(100, @lags), 'ms');
	}
};
