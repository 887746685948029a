# Runs the pg_regress files on a server that is set up for the bridge.  REGRESS="a b" picks some.
use strict;
use warnings;

use File::Basename qw(basename);
use PostgreSQL::Test::Utils;
use Test::More;

use CdcBridge::Fixture;

my $pg    = CdcBridge::Fixture->new(mysql => 0)->pg;
my @names = split q{ }, $ENV{REGRESS} // q{};
@names = grep { !/--/ } map { basename($_, '.sql') } glob 'sql/*.sql' if !@names;

my $passed = run_log(
	[
		$ENV{PG_REGRESS}, '--bindir=', '--dbname=contrib_regression',
		'--host=' . $pg->host, '--port=' . $pg->port, @names
	]);
ok($passed, "pg_regress passes: @names");
diag(slurp_file('regression.diffs')) if -s 'regression.diffs';

done_testing();
