# One DELETE of a million rows.
use strict;
use warnings;

use Bench::Backlog   qw(drain_backlog);
use Bench::Workloads qw(fill_items items_table);

return sub {
	my ($rig) = @_;
	items_table($rig->source);
	fill_items($rig->source, $rig->scaled(1_000_000));
	drain_backlog($rig, sub { $rig->source->session->do('DELETE FROM items') }, one_transaction => 1);
};
