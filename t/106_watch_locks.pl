# What waiting_on says about a lock at the target, with and without privileges.
use strict;
use warnings;

use Test::More;

use CdcBridge::Fixture;

my $bridge = CdcBridge::Fixture->new(mysql => { options => ['--performance-schema=ON'] });
my $mysql  = $bridge->mysql;
$bridge->sql(q{CREATE TABLE t (id int PRIMARY KEY, n int, v text); INSERT INTO t VALUES (1, 0, '')});
$bridge->create_stream->sync;

my %locks = (row => 'SELECT * FROM t WHERE id = 1 FOR UPDATE', table => 'LOCK TABLES t READ');

sub lock_is_reported
{
	my ($kind, $expected, $name) = @_;
	my $holder = $mysql->session(AutoCommit => 0);
	my $id     = $holder->selectrow_array('SELECT CONNECTION_ID()');
	$holder->do($locks{$kind});
	$bridge->sql('UPDATE t SET n = n + 1');
	$expected =~ s/HOLDER/held by session $id \\(root\@localhost\\)/;
	my $words = $bridge->wait_until(q{SELECT substring(waiting_on, '^lock.*') FROM cdc_bridge.stream_status});
	like($words, qr/^lock at the target.*$expected/, $name);
	$holder->disconnect;
	$bridge->sync->wait_until(q{SELECT coalesce(waiting_on, '') = '' FROM cdc_bridge.stream_status});
	return;
}

lock_is_reported(row   => 'HOLDER', 'a row lock, with its holder');
lock_is_reported(table => 'HOLDER', 'a table lock, with its holder');

$mysql->sql(q{CREATE USER app IDENTIFIED BY 's3cret'; GRANT ALL ON shop.* TO app});
$bridge->call('alter_stream', $bridge->url(user => 'app'));
$bridge->sync;
lock_is_reported(row   => 'PROCESS privilege', 'a row lock, without privileges');
lock_is_reported(table => 'not visible',       'a table lock, without privileges');

$bridge->is_equal('every change arrives in the end');

done_testing();
