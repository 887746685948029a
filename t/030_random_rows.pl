# Random tables and transactions, with faults, end equal.  SEED= and ROUNDS= run other and more.
use strict;
use warnings;

use Test::More;

use CdcBridge::Random qw(run_rounds);

run_rounds(rounds => 3, schema_changes => 0);

done_testing();
