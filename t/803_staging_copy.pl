# A standby that is promoted while the owner lives on is a staging copy, and never takes over unasked.
use strict;
use warnings;

use Test::More;

use CdcBridge::Cluster qw(catch_up keep_slot standby_of target_record);
use CdcBridge::Fixture;
use CdcBridge::Poll qw(poll_until);

my $bridge = CdcBridge::Fixture->new;
$bridge->sql('CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)');
my ($watching, $absent, $successor) = map { standby_of($bridge, $_) } qw(b c d);
$bridge->create_stream(options => { checkin_interval => '1s' })->sync;
keep_slot($bridge, $successor);
catch_up($bridge, $_) for $watching, $absent;

# One copy is down for all the time that the owner outlives its promotion.
$absent->pg->promote;
$absent->pg->stop;
$watching->pg->promote;
my $is_deposed = 'SELECT deposed FROM cdc_bridge.owners';
ok($watching->wait_until($is_deposed), 'a promoted standby that sees the owner live on gives way');
like($watching->status->{hint}, qr/take_over/, 'and says how to replace the owner');

catch_up($bridge, $successor);
$bridge->pg->stop('immediate');
my $before = target_record($bridge);
poll_until('the owner counts as silent',
	sub { $bridge->mysql->sql('SELECT NOW(6) > checked_in_at + INTERVAL 1 SECOND FROM _cdc_bridge_owner') });

$absent->pg->start;
ok($absent->wait_until($is_deposed), "so does one that sees only the owner's last check-in");
$watching->pg->restart;
$watching->sql(q{SELECT cdc_bridge.stop_stream('s'); SELECT cdc_bridge.start_stream('s')});
like(
	$watching->error(q{SELECT cdc_bridge.wait_for_sync('s', '60s')}),
	qr/owned by another server/,
	'neither a restart nor start_stream makes a copy the owner');
is(target_record($bridge), $before, 'the target is untouched');

$successor->pg->promote;
$successor->sql('INSERT INTO t VALUES (2)');
$successor->is_equal('a standby that is promoted after the owner has stopped takes over by itself');

done_testing();
