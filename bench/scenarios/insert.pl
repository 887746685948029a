# One INSERT of a million rows.
use strict;
use warnings;

use Bench::Backlog   qw(drain_backlog);
use Bench::Workloads qw(fill_items items_table);

return sub {
	my ($rig) = @_;
	items_table($rig->source);
	drain_backlog($rig, sub { fill_items($rig->source, $rig->scaled(1_000_000)) }, one_transaction => 1);
};
