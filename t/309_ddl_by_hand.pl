# With on_ddl = stop, or a target table that the user made, the stream asks for each change.
use strict;
use warnings;

use Test::More;

use CdcBridge::Fixture;
use CdcBridge::Schema qw(target_columns target_tables);

my $bridge = CdcBridge::Fixture->new;
my $mysql  = $bridge->mysql;

# Runs a migration, and then whatever the hint says on either server.
sub by_hand
{
	my ($name, $sql, $expected, %options) = @_;
	my $before = $mysql->sql('SHOW CREATE TABLE t');
	$bridge->sql($sql);
	my $failure = $bridge->wait_for_failure;
	like($failure, $expected, "$name: the stream says what to run");
	is($mysql->sql('SHOW CREATE TABLE t'), $before, '... and leaves the table alone');
	$mysql->sql($1)  if $failure =~ /on MySQL: (.*); then here/;
	$bridge->sql($1) if $failure =~ /(SELECT cdc_bridge[.].*)/;
	return $bridge->is_equal('... which gets it going', %options);
}

sub migrate
{
	by_hand(
		'a column with a default',
		q{ALTER TABLE t ADD c int NOT NULL DEFAULT 5, ADD d text DEFAULT 'x'; INSERT INTO t VALUES (2, 3, 4, 6)},
		qr/ADD COLUMN `c` INT NOT NULL DEFAULT 5/);
	by_hand(
		'traded names',
		'BEGIN; ALTER TABLE t RENAME a TO x; ALTER TABLE t RENAME b TO a; ALTER TABLE t RENAME x TO b; COMMIT',
		qr/RENAME COLUMN `a` TO `b`/);
	by_hand('a dropped column', 'ALTER TABLE t DROP d', qr/DROP COLUMN `d`/);
	by_hand('a rewrite', 'ALTER TABLE t ALTER c TYPE bigint USING c * 1e10', qr/resync/);
	by_hand('a new name', 'ALTER TABLE t RENAME TO u; INSERT INTO u VALUES (3)', qr/RENAME TABLE `t` TO `u`/);
	return;
}

my $setup = 'CREATE TABLE t (id int PRIMARY KEY, a int, b int); INSERT INTO t VALUES (1, 2, 3)';

$bridge->sql($setup);
$bridge->create_stream(options => { on_ddl => 'stop' })->sync;
migrate();
$bridge->sql('ALTER TABLE u DROP a');
$bridge->wait_for_failure;
$bridge->call('alter_stream', undef, { on_ddl => 'apply' });
$bridge->is_equal('on_ddl = apply makes the change that was asked for');

$bridge->reset->sql($setup);
$mysql->sql('CREATE TABLE t (id BIGINT PRIMARY KEY, a INT, b INT, mine INT DEFAULT 1)');
$bridge->create_stream->sync;
migrate();
like(target_columns($bridge, 'u'), qr/^id bigint.*mine int/, q{the user's columns stay});
is(target_tables($bridge), 'u', 'in the one table');

done_testing;
