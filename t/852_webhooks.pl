# Webhooks to endpoints that fail, stay silent or cannot be trusted.
use strict;
use warnings;

use Digest::SHA qw(hmac_sha256_hex);
use IPC::Run    ();
use PostgreSQL::Test::Utils;
use Test::More;

use CdcBridge::Certificate qw(make_certificate);
use CdcBridge::Fixture;
use CdcBridge::Receiver;

my $dir = PostgreSQL::Test::Utils::tempdir_short();
make_certificate($dir, 'authority');
make_certificate($dir, 'server', 'authority', 'subjectAltName=DNS:localhost');

my %receiver = (
	proxy => CdcBridge::Receiver->new,
	flaky => CdcBridge::Receiver->new(replies => [ 500, 307, 200, 'hang up', 'silence' ]),
	dead  => CdcBridge::Receiver->new(replies => [ ('silence') x 9 ]),
	live  => CdcBridge::Receiver->new,
	tls   => CdcBridge::Receiver->new(tls => "$dir/server"));
local @ENV{qw(http_proxy https_proxy no_proxy NO_PROXY)} = (($receiver{proxy}->url) x 2, q{}, q{});
my $bridge = CdcBridge::Fixture->new(mysql => 0);

sub subscribe
{
	my ($name, $url, $more) = @_;
	return $bridge->sql("SELECT cdc_bridge.subscribe('$name', webhook => '$url'" . ($more // q{}) . ')');
}

sub status_of
{
	my ($name, $expression) = @_;
	return $bridge->wait_until(
		"SELECT $expression FROM cdc_bridge.subscription_status WHERE name = \$1", $name);
}

sub ids { my (@requests) = @_; return join q{ }, map { $_->{event}{id} } @requests }

subscribe('dead',  $receiver{dead}->url,  q{, timeout => '1h'});
subscribe('live',  $receiver{live}->url);
subscribe('flaky', $receiver{flaky}->url, q{, timeout => '1s', secret => 'k3y'});
subscribe('untrusted', $receiver{tls}->url);
subscribe('misnamed', $receiver{tls}->url =~ s/localhost/127.0.0.1/r, ", ca_file => '$dir/authority.pem'");
is($bridge->pid_of('notifier'), undef, 'no notifier runs before there is an event');
$bridge->sql(q{SELECT cdc_bridge.record_event('s', 'failed', '{"error": "<!here> café"}');} x 3);

my @live = $receiver{live}->wait_for(3);
is(ids(@live), '1 2 3', 'a live endpoint gets all events');
is(ids($receiver{dead}->wait_for(1)), '1', 'while a dead one sits on its first');
is( $live[0]{event}{text},
	"cdc_bridge stream s: failed (error: &lt;!here&gt; caf\x{e9})",
	'the text is for Slack');
is($live[0]{headers}{'content-type'}, 'application/json', 'in JSON');

my @flaky = $receiver{flaky}->wait_for(7);
ok(status_of('flaky', 'pending = 0 AND last_error IS NULL'), 'a flaky endpoint gets them in the end');
is(ids($receiver{flaky}->requests), '1 1 1 2 2 2 3', 'each until it accepts, in order');
is_deeply([ grep { $_->{path} ne '/hook/t0ken' } @flaky ], [], 'a redirect is not followed');
my %bodies;
$bodies{ $_->{headers}{'idempotency-key'} }{ $_->{body} } = 1 for @flaky;
is_deeply([ map { scalar keys %{$_} } values %bodies ], [ 1, 1, 1 ], 'each has one key and one body');
is_deeply(
	[ map { $_->{headers}{'x-cdc-bridge-signature'} } @flaky ],
	[ map { 'sha256=' . hmac_sha256_hex($_->{body}, 'k3y') } @flaky ],
	'which is signed');

like(status_of($_, 'last_error'), qr/certificate/, "the $_ certificate is refused")
  for qw(untrusted misnamed);
is(ids($receiver{tls}->requests), q{}, 'and nothing is sent');
subscribe('untrusted', $receiver{tls}->url, ", ca_file => '$dir/authority.pem', replace => true");
is(ids($receiver{tls}->wait_for(3)), '1 2 3', 'with its authority, the pending events arrive');
is(ids($receiver{proxy}->requests), q{}, 'the environment\'s proxy is not used');

$bridge->pg->restart;
my @dead = $receiver{dead}->wait_for(2);
is( $dead[1]{headers}{'idempotency-key'},
	$dead[0]{headers}{'idempotency-key'},
	'a shutdown does not wait for an endpoint, and the event comes again under its key');
is(ids($receiver{live}->requests), '1 2 3', 'but none that was accepted');

my $url = $receiver{live}->url;
$bridge->error("SELECT cdc_bridge.subscribe($_)")
  for "'live', webhook => '$url', secret => 'k3y'", "'q', '$url'", "'q', hook => '$url'",
  "'q', secret => 1 'k3y'";
IPC::Run::run([ 'pg_dump', $bridge->pg->connstr('src') ], '>', \my $dump);
my $readable = $bridge->sql(
	q{TABLE cdc_bridge.subscription_status; TABLE cdc_bridge.due_webhooks;
	  SET ROLE pg_read_all_data; TABLE cdc_bridge.webhooks; TABLE cdc_bridge.subscriptions});
unlike(slurp_file($bridge->pg->logfile) . $dump . $readable,
	qr/t0ken|k3y/, 'no URL or secret is in the log, a dump or a view');
like($bridge->error(q{SELECT 'http://x'::int AS subscribed}),
	qr{"http://x"}, 'an application\'s own errors stay whole');

$bridge->sql(qq{SELECT cdc_bridge.unsubscribe('$_')}) for qw(misnamed untrusted);
is($bridge->value('SELECT count(DISTINCT subscription) FROM cdc_bridge.queued_events'),
	1, 'unsubscribe drops the pending events');
is($bridge->with(database => 'postgres')->error('DROP DATABASE src'),
	q{}, 'the notifier leaves a database that is dropped');

done_testing();
