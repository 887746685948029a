# Runs the cases in t/cases, which CdcBridge::Cases describes; CASES='rows_*' picks some.
use strict;
use warnings;

use Test::More;

use CdcBridge::Cases qw(run_cases);
use CdcBridge::Fixture;

run_cases(CdcBridge::Fixture->new, 't/cases');

done_testing();
