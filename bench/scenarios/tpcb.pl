# A backlog of 100,000 pgbench TPC-B transactions at scale 10.
use strict;
use warnings;

use Bench::Backlog   qw(drain_backlog);
use Bench::Workloads qw(tpcb_tables);

return sub {
	my ($rig) = @_;
	my $each = $rig->scaled(25_000);
	my $load = sub {
		$rig->source->pgbench(qw(--no-vacuum --protocol=prepared --client=4), "--transactions=$each")
		  ->finish or die "pgbench failed\n";
	};
	tpcb_tables($rig->source, $rig->scaled(10));
	drain_backlog($rig, $load, headline => 1);
};
