# A table joins although its CREATE TABLE reaches the stream before MySQL has committed it.
use strict;
use warnings;

use Test::More;

use CdcBridge::FromMySQL;

my $bridge = CdcBridge::FromMySQL->new;
$bridge->create_stream->sync;

for my $number (1 .. 30)
{
	$bridge->mysql->sql("CREATE TABLE t$number (id int PRIMARY KEY); INSERT INTO t$number VALUES (1)");
	$bridge->sync;
}
$bridge->is_equal('every new table has joined');

done_testing();
