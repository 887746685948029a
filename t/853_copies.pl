# A copy of the server delivers nothing, until it takes over.
use strict;
use warnings;

use Test::More;

use CdcBridge::Cluster qw(disk_clone_of);
use CdcBridge::Fixture;
use CdcBridge::Receiver;

my $bridge   = CdcBridge::Fixture->new;
my $receiver = CdcBridge::Receiver->new;
my $url      = $receiver->url;
my $record   = q{SELECT cdc_bridge.record_event('%s', 'stalled', NULL)};
my $claim    = q{SELECT string_agg(stream, ' ') FROM cdc_bridge.claim_events('pulled', 'a')};

$bridge->sql('CREATE TABLE t (id int PRIMARY KEY)');
$bridge->create_stream->sync;
$bridge->sql(
	qq{SELECT cdc_bridge.subscribe('hook', '{stalled}', webhook => '$url', channel => 'news');
	   SELECT cdc_bridge.subscribe('pulled', '{stalled}')});
my $clone = disk_clone_of($bridge, 'clone');
$bridge->pg->stop;
$clone->pg->start;

my $listener = $clone->session;
$listener->do('LISTEN news');
$clone->with(stream => 'own', mysql_database => 'staging')->create_stream->sync;
$listener->do(sprintf $record, $_) for qw(s own dropped);

# Once this one's events have arrived, the notifier has looked at the other's too.
my $witness = CdcBridge::Receiver->new;
$clone->sql(sprintf q{SELECT cdc_bridge.subscribe('new', stream => 'own', webhook => '%s')},
	$witness->url);
$listener->do(sprintf $record, 'own') for 1 .. 2;
is(scalar $witness->wait_for(2), 2, 'a copy delivers its own subscription');
is(scalar $receiver->requests,   0, 'but no inherited webhook');
is($listener->pg_notifies, undef, 'no notification');
is($clone->value($claim),  undef, 'and nothing by pull');
like($clone->value(q{SELECT last_error FROM cdc_bridge.subscription_status WHERE name = 'hook'}),
	qr/another server/, 'and says so');

$clone->call('take_over');
is( join(q{ }, map { $_->{event}{stream} } $receiver->wait_for(5)),
	's own dropped own own',
	'after take_over, the webhook gets what was held back');
is($clone->value($claim), 's own dropped own own', 'and so does a consumer');

done_testing();
