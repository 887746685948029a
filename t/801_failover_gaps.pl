# A failover that would leave a gap fails the stream, and the missing settings are named beforehand.
use strict;
use warnings;

use Test::More;

use CdcBridge::Cluster qw(catch_up keep_slot standby_of syncs_slots target_record);
use CdcBridge::Fixture;

my $bridge = CdcBridge::Fixture->new;
my $check  = sub {
	join q{ }, map { $_->{object} } $bridge->rows('SELECT * FROM cdc_bridge.check_stream($1)', $bridge->url);
};
$bridge->sql('CREATE TABLE t (id serial PRIMARY KEY); INSERT INTO t DEFAULT VALUES');
is($check->(), q{}, 'a server without standbys is not warned');

my $lagging  = standby_of($bridge, 'lagging');
my $slotless = standby_of($bridge, 'slotless');
my $setting  = syncs_slots($bridge) ? 'synchronized_standby_slots' : 'synchronous_standby_names';
like($check->(), qr/$setting/, 'with one, check_stream names the missing setting');
$bridge->create_stream(options => { checkin_interval => '1s' })->sync;
like($bridge->status->{failover_ready}, qr/^no: .*$setting/, 'and so does failover_ready');
keep_slot($bridge, $lagging);
catch_up($bridge, $slotless);
like(
	$slotless->status->{failover_ready},
	syncs_slots($bridge) ? qr/sync_replication_slots is off/ : qr/slot is not on this server/,
	'a standby says what it lacks');

$lagging->pg->promote;
$bridge->sql('INSERT INTO t DEFAULT VALUES');
$bridge->sync;
catch_up($bridge, $slotless);
$bridge->pg->stop('immediate');
my $record = target_record($bridge);
$slotless->pg->promote;
like($lagging->wait_for_failure, qr/history lacks.*resync/, 'a target that is ahead fails the stream');
like($slotless->wait_for_failure, qr/slot .* is lost.*resync/, 'and so does a missing slot');
is(target_record($bridge), $record, 'neither server has touched the target');

$slotless->sql('INSERT INTO t DEFAULT VALUES');
$slotless->call('resync');
$slotless->is_equal('resync takes over, and mends the gap');

$lagging->call('resync');
$lagging->wait_until('SELECT deposed FROM cdc_bridge.owners');
is($lagging->status->{owner}, $slotless->status->{owner}, 'the other now finds a new owner');
$slotless->is_equal('whose target its resync has left alone');

done_testing();
