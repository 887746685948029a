# A synchronous standby that is promoted under load takes over, and loses and repeats nothing.
use strict;
use warnings;

use Test::More;

use CdcBridge::Cluster qw(keep_slot standby_of syncs_slots);
use CdcBridge::Faults  qw(churn_table start_churn);
use CdcBridge::Fixture;
use CdcBridge::Poll qw(poll_until);
use CdcBridge::Receiver;

my $bridge = CdcBridge::Fixture->new;
churn_table($bridge, $_, $_ eq 'keyed', 5000) for qw(keyed keyless);
my $standby = standby_of($bridge, 'b');
$bridge->create_stream(options => { checkin_interval => '2s' })->sync;
my $receiver = CdcBridge::Receiver->new;
$bridge->value(q{SELECT cdc_bridge.subscribe('hook', '{took_over, standby, custom}', webhook => $1)},
	$receiver->url);
keep_slot($bridge, $standby);
is($standby->status->{failover_ready}, 'yes', 'the standby is ready');

$bridge->pg->append_conf('postgresql.conf',
	syncs_slots($bridge) ? q{synchronized_standby_slots = 'b'} : q{synchronous_standby_names = 'b'});
$bridge->pg->restart;
my $epoch = $bridge->sync->status->{epoch};
my $load  = start_churn($bridge, qw(keyed keyless));
poll_until('changes arrive', sub { $bridge->mysql->sql('SELECT sum(n) FROM keyed') > 30 });

# The old primary goes on committing what the standby never gets.
$standby->pg->promote;
$bridge->sql('SET synchronous_commit = local; INSERT INTO keyed VALUES (-1, 0, NULL)');
$bridge->wait_until(q{SELECT waiting_on ~ 'standby' FROM cdc_bridge.stream_status});
ok($standby->wait_until(q{SELECT waiting_on ~ 'checked in' FROM cdc_bridge.stream_status}),
	'the new primary waits while the owner checks in');
is($standby->status->{state}, 'standby', 'as a standby');
ok(!$standby->value(q{SELECT cdc_bridge.owns_stream('s')}), 'that does not own the stream');
is($bridge->mysql->sql('SELECT count(*) FROM keyed WHERE id = -1'),
	0, 'the target gets no commit that the standby lacks');
$standby->sql(q{SELECT cdc_bridge.record_event('s', 'custom', NULL)});

$bridge->pg->stop('immediate');
$load->kill_kill;
my $silent_since = $bridge->mysql->sql('SELECT checked_in_at FROM _cdc_bridge_owner');
$load = start_churn($standby, qw(keyed keyless));
poll_until('the epoch rises',
	sub { $bridge->mysql->sql('SELECT epoch FROM _cdc_bridge_owner') > $epoch });
is($bridge->mysql->sql("SELECT NOW(6) >= '$silent_since' + INTERVAL 2 SECOND"),
	1, 'it takes over, but not before checkin_interval');
$standby->sync;
$load->kill_kill;
$standby->is_equal('the target equals the new primary');
is($standby->sql(q{SELECT detail->>'owner' FROM cdc_bridge.events WHERE kind = 'took_over'}),
	$standby->status->{owner}, 'an event names the new owner');
is($standby->value('SELECT generation FROM cdc_bridge.streams'), 1, 'there was no resync');

$bridge->pg->start;
is($bridge->wait_for_state('standby')->{owner},
	$standby->status->{owner}, 'the old primary comes back as a standby, and knows the owner');
is($standby->status->{epoch}, $epoch + 1, 'without raising the epoch');

$standby->pg->restart;
$standby->sql('DELETE FROM keyed WHERE id < 100');
$standby->is_equal('the new owner resumes after a restart');

$standby->sql(q{SELECT cdc_bridge.record_event('s', 'custom', NULL)});
is( join(q{ }, map { $_->{event}{kind} } $receiver->wait_for(3)),
	'custom took_over custom',
	'the webhook gets what the new owner held back, and nothing from the old one');

done_testing();
