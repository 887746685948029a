# The commit order under thousands of seeded interleavings, with failures and a model of row locks.
use strict;
use warnings;

use Test::More;

use CdcBridge::Unit qw(build_program run_program);

my $program = build_program('commit_order_model', 'address,undefined', 'src/engine/commit_order.c');
my $output  = run_program($program, 1, 5000);
unlike($output, qr/failed/, 'every batch commits once and in order, and nothing hangs');

my %seen = $output =~ /^(\w+) (\d+)$/mg;
cmp_ok($seen{$_}, '>', 100, "the seeds reach the case: $_")
  for qw(early late rollback isolate give_up deadlock cycle);

done_testing();
