# verify gives up on a table that it can never compare, and pauses between its attempts.
use strict;
use warnings;

use DBD::Pg qw(:async);
use Test::More;
use Time::HiRes qw(time);

use CdcBridge::Fixture;
use CdcBridge::MySQL;
use CdcBridge::Poll qw(poll_until);
use CdcBridge::Proxy;

my $bridge = CdcBridge::Fixture->new;
$bridge->sql('CREATE TABLE t (id int PRIMARY KEY)');
my $proxy = CdcBridge::Proxy->new($bridge->mysql->port);
$bridge->create_stream(url => $bridge->url(port => $proxy->port))->sync;

my $holder = $bridge->mysql->session;
my $killer = $bridge->mysql->session;
$holder->do('LOCK TABLES t WRITE');

my $caller = $bridge->session;
my $began  = time;
my %killed;
$caller->do(q{SELECT * FROM cdc_bridge.verify('s')}, { pg_async => PG_ASYNC });
poll_until(
	'verify ends',
	sub {
		my ($reader, $sql) = $killer->selectrow_array(
			q{SELECT id, info FROM information_schema.processlist WHERE state LIKE 'Waiting for table%'});
		return $caller->pg_ready if !$reader || exists $killed{$reader};
		$killer->do("KILL $reader");
		$killed{$reader} = $sql // q{};
		return $caller->pg_ready;
	});
like(
	eval { $caller->pg_result; q{} } // $@,
	qr/could not verify table public.t in 20 attempts/,
	'verify gives up when it loses every connection');

# The worker too may have waited for the lock, while it looked for changes at the target.
is(scalar(grep { /^SELECT `id`/ } values %killed), 20, 'each attempt took one connection');
cmp_ok(time - $began, '>', 4, 'and was followed by a pause');

my $other = CdcBridge::MySQL->new->start;
$other->use_database(undef)->sql('CREATE DATABASE IF NOT EXISTS shop');
$proxy->move_to($other->port);
like(
	$bridge->error(q{SELECT * FROM cdc_bridge.verify('s')}),
	qr/leads to another server/,
	'verify refuses to compare a server that the stream does not write to');

done_testing();
