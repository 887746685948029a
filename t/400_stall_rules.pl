# The stall rules, with a clock that needs no waiting.
use strict;
use warnings;

use Test::More;

use CdcBridge::Unit qw(build_program run_program);

is(run_program(build_program('stall_rules', 'address,undefined', 'src/engine/stall.c')),
	"done\n", 'stalls are marked, counted, warned of and restarted on time');

done_testing();
