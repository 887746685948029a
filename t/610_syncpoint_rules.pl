# Each rule of the syncpoint schedule at its boundary, under a clock that the test controls.
use strict;
use warnings;

use Test::More;

use CdcBridge::Unit qw(build_program run_program);

my $program = build_program('syncpoint_rules', 'address,undefined', 'src/engine/schedule.c');
my @lines   = split /\n/, run_program($program);
cmp_ok(scalar @lines, '>', 20, 'the rules are tried');
like($_, qr/^holds/, s/^\w+: //r) for @lines;

done_testing();
