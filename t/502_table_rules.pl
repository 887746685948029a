# add_table, remove_table, resync and set_column on a stream that runs.
use strict;
use warnings;

use Test::More;

use CdcBridge::Fixture;

my $bridge = CdcBridge::Fixture->new;
my $mysql  = $bridge->mysql;

$bridge->sql(
	q{CREATE TABLE a (id int PRIMARY KEY, v text); INSERT INTO a VALUES (1, 'a');
	  CREATE TABLE b (id int PRIMARY KEY, v text); INSERT INTO b VALUES (1, 'b')});
$mysql->sql(
	q{CREATE TABLE taken (id int PRIMARY KEY, v longtext); INSERT INTO taken VALUES (5, 'mine');
	  CREATE TABLE narrow (id int PRIMARY KEY)});
$bridge->create_stream(tables => ['a'])->sync;

for my $case (
	[ a      => qr/already receives public[.]a/ ],
	[ taken  => qr/already holds rows/ ],
	[ narrow => qr/column.*\bv\b/ ])
{
	my ($target, $error) = @{$case};
	like($bridge->error("SELECT cdc_bridge.add_table('s', 'b', '$target')"),
		$error, "add_table refuses target $target");
}

my %names = (targets => { b => 'second' });
$bridge->call('add_table', 'b', 'second');
$bridge->is_equal('an added table is copied', %names);

$bridge->call('remove_table', 'b');
$bridge->sql(q{UPDATE b SET v = 'missed'; INSERT INTO a VALUES (2, 'a')});
$bridge->is_equal('the others go on after remove_table', only => ['a']);
is($mysql->sql('SELECT v FROM second'), 'b',   'the removed table keeps its old rows');
is($bridge->table_status('b'),          undef, 'and leaves table_status');
$bridge->call('add_table', 'b');
$bridge->is_equal('when added again, it catches up', %names);

$mysql->sql(q{UPDATE a SET v = 'tampered'; UPDATE second SET v = 'tampered'});
$bridge->call('resync', 'a');
$bridge->is_equal('resync repairs one table', only => ['a']);
is($mysql->sql('SELECT v FROM second'), 'tampered', 'and no other');
$bridge->call('resync');
$bridge->is_equal('or all', %names);

$bridge->call('set_column', 'a', 'v', 'value', 'varchar(30)');
$bridge->sql(q{INSERT INTO a VALUES (3, 'c')});
$bridge->is_equal('set_column renames a column', %names, columns => { a => { v => 'value' } });
like($mysql->sql('SHOW COLUMNS FROM a'), qr/^value\|varchar\(30\)/m, 'and retypes it');
$bridge->sql(q{SELECT cdc_bridge.set_column('s', 'a', 'v', reset => true)});
$bridge->is_equal('a reset undoes that', %names);

$bridge->call('stop_stream');
$bridge->sql(q{INSERT INTO b VALUES (2, 'late'); DROP TABLE b});
$bridge->call('remove_table', 'public.b');
$bridge->call('start_stream');
$bridge->is_equal('a dropped table is removed by the name that table_status shows');
$bridge->call('alter_stream', undef, { heartbeat_interval => '100ms' });
ok($bridge->wait_until('SELECT count(*) = 0 FROM cdc_bridge.table_rules WHERE removed'),
	'its rule goes once the stream has passed the drop');

$bridge->reset->sql('CREATE TABLE item (id int PRIMARY KEY, note text); CREATE TABLE spare (id int PRIMARY KEY)');
$bridge->create_stream(tables => ['item'])->sync;
$mysql->sql(q{CREATE TABLE spare (id int PRIMARY KEY); SET GLOBAL binlog_row_metadata = 'FULL'});
my $back = $bridge->with(stream => 'back');
$back->create_stream(direction => 'from_mysql', tables => ['item'])->sync;
for my $case (
	[ q{add_table(%s, 'absent')},            qr/42P01: table "absent" does not exist/ ],
	[ q{remove_table(%s, 'spare')},          qr/42P01: table \S*spare is not in stream/ ],
	[ q{resync(%s, 'spare')},                qr/42P01: table \S*spare is not in stream/ ],
	[ q{verify(%s, 'spare')},                qr/42P01: table \S*spare is not in stream/ ],
	[ q{set_column(%s, 'item', 'not', 'x')}, qr/42703: table \S*item has no column "not"\nHINT: +Did you mean 'note'/ ],
	[ q{set_column(%s, 'item', 'note', '')}, qr/42602: a name at the target must have/ ],
	[ q{set_column(%s, 'item', 'note', 'id')}, qr/ERROR.*would have the same name/ ])
{
	my ($call, $refusal) = @{$case};
	like($bridge->error('SELECT cdc_bridge.' . sprintf $call, "'$_'"), $refusal, "stream $_ refuses $call") for qw(s back);
}
is($bridge->value('SELECT count(*) FROM cdc_bridge.column_rules'), 0, 'a refused rule is not stored');

done_testing();
