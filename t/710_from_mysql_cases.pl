# Runs the cases in t/cases/from_mysql, which CdcBridge::Cases describes; CASES='rows_*' picks some.
use strict;
use warnings;

use Test::More;

use CdcBridge::Cases qw(run_cases);
use CdcBridge::FromMySQL;

# The cases count the copies that InnoDB's own cascades cause, and mix engines in a transaction.
my $bridge = CdcBridge::FromMySQL->new(
	options => [qw(--loose-innodb-native-foreign-keys=ON --loose-gtid-mode=OFF --loose-enforce-gtid-consistency=OFF)]);
run_cases($bridge, 't/cases/from_mysql');

done_testing();
