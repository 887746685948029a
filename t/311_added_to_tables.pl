# A fresh copy keeps what the user has added at the target, and the columns still follow the source.
use strict;
use warnings;

use Test::More;

use CdcBridge::Fixture;
use CdcBridge::Schema qw(target_columns);

my $bridge = CdcBridge::Fixture->new;
my $mysql  = $bridge->mysql;
my $setup  = q{CREATE TABLE t (id int PRIMARY KEY, a int, b text); INSERT INTO t VALUES (1, 2, 'x')};

sub copies { return $bridge->value(q{SELECT count(*) FROM cdc_bridge.events WHERE kind = 'copy_started'}) }

sub migrate
{
	my ($name, $script) = @_;
	$bridge->call('stop_stream');
	$bridge->sql($script);
	$bridge->call('start_stream');
	$bridge->is_equal($name);
	my $copies = copies();
	$bridge->sql('UPDATE t SET id = id + 1');
	$bridge->sync;
	return is(copies(), $copies, '... and the next change needs no copy');
}

$bridge->sql($setup);
$bridge->create_stream->sync;
$mysql->sql('ALTER TABLE t ADD mine INT DEFAULT 1');

migrate('a new type, and more changes before the copy begins',
	'ALTER TABLE t ALTER a TYPE bigint USING a * 1e10; ALTER TABLE t ADD c int DEFAULT 3; ALTER TABLE t RENAME c TO d');
like(target_columns($bridge, 't'), qr/a bigint.*mine int.*d int/, q{the user's column stays});
migrate('a type that the old values do not convert to', 'ALTER TABLE t ALTER b TYPE int USING length(b)');

$bridge->reset->sql($setup);
$mysql->sql('CREATE TABLE t (id INT PRIMARY KEY, a INT, b LONGTEXT)');
$bridge->create_stream->sync->call('stop_stream');
$bridge->sql('ALTER TABLE t ADD c int DEFAULT 3');
$bridge->call('resync', 't');
$bridge->call('start_stream');
my $failure = $bridge->wait_for_failure;
like($failure, qr/ALTER TABLE `t` ADD/, q{a column that the user's table lacks is asked for there, not in the shadow});
$mysql->sql('ALTER TABLE t ADD c INT');
$bridge->call('start_stream');
$bridge->is_equal('... which gets it going');

$bridge->sql('INSERT INTO t SELECT generate_series(2, 5000)');
$bridge->call('alter_stream', undef, { copy_rate_limit => '1kB' });
$bridge->call('resync', 't');
$bridge->wait_until(q{SELECT state = 'copying' FROM cdc_bridge.table_status});
$bridge->sql('DROP TABLE t');
$bridge->sync;
is($mysql->sql(q{SHOW TABLES LIKE '_cdc_bridge_copy%'}), q{}, 'a table that is dropped meanwhile leaves no shadow');

done_testing();
