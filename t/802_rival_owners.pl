# Of two promoted standbys one replaces a frozen owner, which commits nothing when it wakes.
use strict;
use warnings;

use Test::More;

use CdcBridge::Cluster qw(catch_up keep_slot standby_of);
use CdcBridge::Fixture;
use CdcBridge::Poll qw(poll_until);

my $bridge = CdcBridge::Fixture->new;
my $mysql  = $bridge->mysql;
$bridge->sql(
	'CREATE TABLE log (n int); CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 0)');
my @rivals = map { standby_of($bridge, $_) } qw(b c);
$bridge->create_stream(options => { checkin_interval => '2s' })->sync;
keep_slot($bridge, $_) for @rivals;
my $epoch = $bridge->status->{epoch};

# The owner freezes in the middle of a transaction, with row locks at the target.
my $holder = $mysql->session;
$holder->do('BEGIN');
$holder->do('SELECT * FROM t FOR UPDATE');
$bridge->sql('BEGIN; INSERT INTO log VALUES (1); UPDATE t SET n = n + 1; COMMIT');
my $blocked = poll_until(
	'the batch waits for the lock',
	sub {
		$mysql->sql(
			q{SELECT id FROM information_schema.processlist WHERE user = 'bridge' AND info LIKE '%`t`%'});
	});
my $check_in = $mysql->sql('SELECT checked_in_at FROM _cdc_bridge_owner');
ok( poll_until(
		'a check-in', sub { $mysql->sql('SELECT checked_in_at FROM _cdc_bridge_owner') ne $check_in }),
	'an owner whose batch is blocked still checks in');
catch_up($bridge, $_) for @rivals;
$_->pg->promote for @rivals;
$_->wait_for_state('standby') for @rivals;

my $frozen = $bridge->worker_pid;
END { kill 'CONT', $frozen if $frozen }
kill 'STOP', $frozen;
undef $holder;
$bridge->sql('INSERT INTO log VALUES (2); CREATE TABLE lost (id int PRIMARY KEY)');

my $loser = poll_until('one of them gives way',
	sub { (grep { $_->value('SELECT deposed FROM cdc_bridge.owners') } @rivals)[0] });
my ($winner) = grep { $_ != $loser } @rivals;
$winner->sql('UPDATE t SET n = n + 10');
$winner->is_equal('the other applies the frozen transaction once');
is($winner->status->{epoch}, $epoch + 1, 'the epoch has risen once');
is_deeply(
	[ @{ $loser->status }{qw(state owner)} ],
	[ 'standby', $winner->status->{owner} ],
	'the loser names the winner');
is($mysql->sql("SELECT count(*) FROM information_schema.processlist WHERE id = $blocked"),
	0, "the frozen owner's session is gone");

kill 'CONT', $frozen;
undef $frozen;
is($bridge->wait_for_state('standby')->{owner}, $winner->status->{owner}, 'it wakes, and stands by');
ok(!$bridge->value(q{SELECT cdc_bridge.owns_stream('s')}), 'and no longer owns the stream');
$_->call('drop_stream') for $bridge, $loser;
$winner->sql('INSERT INTO log VALUES (3)');
$winner->is_equal('nothing of it reaches the target, nor does a drop_stream');
is($mysql->sql(q{SHOW TABLES LIKE 'lost'}), q{}, 'nor its DDL');
is($winner->status->{epoch}, $epoch + 1, 'the winner was never interrupted');

done_testing();
