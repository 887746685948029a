# Cascades that reach a stream from MySQL from tables outside it, however far away.
use strict;
use warnings;

use Test::More;

use CdcBridge::FromMySQL;

my $bridge = CdcBridge::FromMySQL->new(options => [qw(--loose-innodb-native-foreign-keys=ON --binlog-ignore-db=unlogged)]);
my $mysql  = $bridge->mysql;

sub cascading
{
	my ($parent) = @_;
	return "FOREIGN KEY (id) REFERENCES $parent (id) ON DELETE CASCADE ON UPDATE CASCADE";
}

# Each table is the parent of the next.
sub chain
{
	my @tables = @_;
	for my $i (keys @tables)
	{
		my $key = $i > 0 ? ', ' . cascading($tables[ $i - 1 ]) : q{};
		$mysql->sql("CREATE TABLE $tables[$i] (id int PRIMARY KEY$key)");
		$mysql->sql("INSERT INTO $tables[$i] VALUES " . join q{, }, map { "($_)" } 1 .. 20);
	}
	return;
}

sub is_followed
{
	my ($statements, $name) = @_;
	$mysql->sql($statements);
	return $bridge->is_equal($name);
}

$mysql->sql('CREATE DATABASE far; CREATE DATABASE near; CREATE DATABASE unlogged');
chain(qw(far.a far.t near.t t));
$bridge->create_stream->sync;
is_followed('DELETE FROM near.t WHERE id = 1', 'a cascade from a parent in another database');
is($bridge->copies('t'), 1, 'needs no copy');
is_followed('DELETE FROM far.t WHERE id = 2',        'one from two tables away');
is_followed('UPDATE far.a SET id = 30 WHERE id = 3', 'one from three');

chain('own');
$mysql->sql('INSERT INTO own VALUES (30); ALTER TABLE far.a ADD CONSTRAINT up ' . cascading('shop.own'));
is_followed('DELETE FROM own WHERE id = 4', 'one that leaves the database and comes back, by a key that was added later');

my $copies = $bridge->copies('t');
is_followed('ALTER TABLE far.a DROP FOREIGN KEY up; DELETE FROM own WHERE id = 5', 'a key that is dropped');
is_followed('RENAME TABLE far.t TO near.moved',                                    'an ancestor that is renamed');
is($bridge->copies('t'), $copies, 'need no copy');
is_followed('DELETE FROM far.a WHERE id = 6', 'and cascades pass under the new name');

$bridge->call('stop_stream');
$mysql->sql('INSERT INTO own VALUES (5); ALTER TABLE far.a ADD CONSTRAINT up ' . cascading('shop.own'));
$mysql->sql('DELETE FROM own WHERE id = 7; ALTER TABLE far.a DROP FOREIGN KEY up');
$bridge->call('start_stream');
$bridge->is_equal('a key that came and went while the stream was stopped');

chain(qw(far.x far.y));
chain('late');
$bridge->sync;
is_followed('ALTER TABLE late ADD ' . cascading('far.y') . '; DELETE FROM far.x WHERE id = 1',
	'a streamed table that gets such a parent');

$bridge->call('drop_stream');
$bridge->sql('DROP SCHEMA shop CASCADE');
$mysql->sql(
	q{CREATE USER reader@'%' IDENTIFIED BY 's3cret'; GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO reader@'%';
	  GRANT SELECT ON shop.* TO reader@'%'});
my $url = $bridge->url(user => 'reader');
for my $table ('`far`.`y`', '`far`.`x`')
{
	my $error = $bridge->error("SELECT cdc_bridge.create_stream('s', '$url', '{late}', direction => 'from_mysql')");
	like($error, qr/may not read table $table, from which cascades/, "an account that cannot see $table is refused");
	$mysql->sql($error =~ /(GRANT [^;]*)/);
}
$bridge->create_stream(url => $url, tables => ['late'], options => { heartbeat_interval => 0 })->sync;
chain('near.z');
$mysql->sql('ALTER TABLE far.x ADD ' . cascading('near.z') . '; DELETE FROM near.z WHERE id = 2');
my $failure = $bridge->wait_for_failure;
like($failure, qr/may not read table `near`.`z`/, 'a later key to a table that it cannot see stops the stream');
$mysql->sql($failure =~ /(GRANT [^;]*)/);
$bridge->call('start_stream');
$bridge->is_equal('and with the privilege it goes on', only => ['late']);

chain('unlogged.w');
$mysql->sql('GRANT SELECT ON unlogged.* TO reader; ALTER TABLE near.z ADD ' . cascading('unlogged.w'));
like($bridge->wait_for_failure, qr/keeps database "unlogged" out of its binlog/, 'so does one to a database without a binlog');

done_testing();
