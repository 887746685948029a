# A worker ends after its ALTER TABLE and before it has stored the new shape; then resync is called.
use strict;
use warnings;

use Test::More;

use CdcBridge::Fixture;
use CdcBridge::Poll qw(poll_until);

my $bridge = CdcBridge::Fixture->new;
my $mysql  = $bridge->mysql;

for my $change ('ADD c int', 'RENAME v TO c', q{ADD c text NOT NULL DEFAULT 'new'})
{
	$bridge->sql('CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t VALUES (1, 1)');
	$bridge->create_stream->sync;

	my $holder = $mysql->session;
	$holder->do($_) for 'BEGIN', 'SELECT * FROM _cdc_bridge_table FOR UPDATE';
	$bridge->sql("ALTER TABLE t $change");
	poll_until('the target table is altered', sub { $mysql->sql(q{SHOW COLUMNS FROM t LIKE 'c'}) });
	$bridge->call('stop_stream');
	undef $holder;

	$bridge->sql(q{ALTER TABLE t DROP c; ALTER TABLE t ADD c date DEFAULT '2020-01-02'});
	$bridge->call('resync', 't');
	$bridge->call('start_stream');
	$bridge->is_equal("$change: the bridge's own column is not taken for the user's");
	$bridge->reset;
}

done_testing();
