# A table stays readable when MySQL swaps it for one that the stream has not copied.
use strict;
use warnings;

use Test::More;

use CdcBridge::FromMySQL;

my $bridge = CdcBridge::FromMySQL->new;
my $table  = q{SELECT 'shop.item'::regclass::oid};

$bridge->mysql->sql('CREATE TABLE item (id int PRIMARY KEY); INSERT INTO item VALUES (1)');
my $before = $bridge->create_stream->sync->value($table);
$bridge->call('stop_stream');
$bridge->mysql->sql(
	'CREATE TABLE _item_gho (id int PRIMARY KEY, n int); INSERT INTO _item_gho VALUES (1, 2);
	 RENAME TABLE item TO _item_del, _item_gho TO item; DROP TABLE _item_del');
$bridge->call('start_stream');
$bridge->is_equal('it has the new rows');
is($bridge->value($table), $before, 'which have replaced the old ones in place');

done_testing();
