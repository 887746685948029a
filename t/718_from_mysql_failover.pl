# A stream from MySQL goes on at a promoted replica by its GTIDs, and refuses one that is behind it.
use strict;
use warnings;

use Test::More;

use CdcBridge::FromMySQL;
use CdcBridge::Poll qw(poll_until);
use CdcBridge::Replica;

my @options = CdcBridge::Replica->options;
my $bridge  = CdcBridge::FromMySQL->new(options => \@options);
my $primary = CdcBridge::Replica->adopt($bridge->mysql)->clear_binlog;
my $replica = CdcBridge::Replica->new(options => [ @options, '--log-bin=other' ])->start->clear_binlog;

$replica->follow($primary)->control('STOP');

sub let_replica_reach
{
	my ($rows) = @_;
	$replica->control('START');
	poll_until('the replica has the rows', sub { $replica->sql('SELECT count(*) FROM log') == $rows });
	return $replica->control('STOP');
}

# Without a key, a transaction that came twice would show.
$primary->sql('CREATE TABLE log (n int); INSERT INTO log VALUES (1); FLUSH BINARY LOGS; FLUSH BINARY LOGS');
let_replica_reach(1);
$bridge->create_stream(options => { heartbeat_interval => 0 })->sync;
$primary->sql('INSERT INTO log VALUES (2)');
$bridge->sync->call('alter_stream', $replica->url);
like($bridge->wait_for_failure, qr/lacks transactions|does not reach/, 'a replica that is behind the stream is refused');

# MariaDB would not object by itself to a domain of which it has never heard.
if ($primary->is_mariadb)
{
	$bridge->call('alter_stream', $primary->url);
	$bridge->call('start_stream');
	let_replica_reach(2);
	$primary->sql('SET gtid_domain_id = 7; UPDATE log SET n = -n');
	$bridge->sync->call('alter_stream', $replica->url);
	like($bridge->wait_for_failure, qr/lacks transactions/, 'so is one that lacks a whole domain');
}

$primary->sql('INSERT INTO log VALUES (3)');
let_replica_reach(3);
$primary->stop;
$replica->promote->sql('INSERT INTO log VALUES (4)');
my $promoted = $bridge->with(mysql => $replica);
$promoted->call('start_stream');
$promoted->is_equal('the stream finds its place there');

$promoted->call('stop_stream');
$replica->sql('INSERT INTO log VALUES (5)');
$promoted->call('start_stream');
$promoted->is_equal('and keeps it');
like($promoted->status->{applied_position}, qr/^other[.]/, "in that server's binlog");
is($promoted->copies('log'), 1, 'without a copy');

done_testing();
