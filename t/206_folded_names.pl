# A server that folds table names to lower case has the user's table, whatever the source calls it.
use strict;
use warnings;

use Test::More;

use CdcBridge::Fixture;

my $bridge = CdcBridge::Fixture->new(mysql => { options => ['--lower-case-table-names=1'] });
my $mysql  = $bridge->mysql;

$bridge->sql(
	q{CREATE TABLE "Mine" (id int PRIMARY KEY, j jsonb); CREATE TABLE "Made" (LIKE "Mine" INCLUDING ALL);
	  INSERT INTO "Mine" VALUES (1, '[1]'); INSERT INTO "Made" TABLE "Mine"});
$mysql->sql('CREATE TABLE MINE (id int PRIMARY KEY, j json, extra int DEFAULT 7)');
$bridge->create_stream;
$bridge->is_equal('both tables are copied');

$bridge->call('stop_stream');
$bridge->sql(q{INSERT INTO "Mine" VALUES (2, '[2]'); UPDATE "Made" SET j = '{}'});
$bridge->call('start_stream');
$bridge->is_equal('both are found again after a restart');
is($mysql->sql('SELECT extra FROM mine'), "7\n7", "the user's table was used as it stood");

done_testing();
