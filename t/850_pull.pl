# Events by pull and by NOTIFY: filters, leases, late commits and long queues.
use strict;
use warnings;

use Cpanel::JSON::XS;
use Test::More;

use CdcBridge::Fixture;
use CdcBridge::Poll qw(poll_until);

my $bridge = CdcBridge::Fixture->new(pg_conf => 'standard_conforming_strings = off');
my $record = q{SELECT cdc_bridge.record_event('x', 'stalled', jsonb_build_object('n', %s))};

sub record { my ($n) = @_; return $bridge->sql(sprintf $record, $n) }

sub claim
{
	my ($consumer, $max) = @_;
	return $bridge->value(
		q{SELECT coalesce(string_agg(detail->>'n', ' '), '') FROM cdc_bridge.claim_events('p', $1, $2)},
		$consumer, $max // 100);
}

sub ack
{
	my ($consumer, $n) = @_;
	return $bridge->error(
		qq{SELECT cdc_bridge.ack_events('p', '$consumer', id) FROM cdc_bridge.events
		   WHERE detail->>'n' = '$n'});
}

sub status
{
	return ($bridge->rows(q{SELECT * FROM cdc_bridge.subscription_status WHERE name = 'p'}))[0];
}

my $listener = $bridge->session;
$listener->do('LISTEN news');
$bridge->sql(
	q{SELECT cdc_bridge.subscribe('n', '{Copy Finished}', 's', channel => 'news');
	  SELECT cdc_bridge.subscribe('p', stream => 'x'); CREATE TABLE t (id int PRIMARY KEY)});
$bridge->create_stream->sync;
my $payload = decode_json(poll_until('a notification comes', sub { $listener->pg_notifies })->[2]);
is("@{$payload}{qw(subscription stream kind)} $payload->{detail}{table_name}",
	'n s copy_finished public.t', 'NOTIFY brings the event of the chosen kind');
is(status()->{pending}, 0, 'another stream\'s events are not queued');

record($_) for 1 .. 3;
is(claim('a', 2), '1 2',   'a consumer gets the oldest events');
is(claim('b'),    q{},     'and another gets none');
is(claim('a'),    '1 2 3', 'they come again until they are acknowledged');
record(4);
is(ack('a', 4) . claim('a'), '4', 'an acknowledgement covers only what was claimed');
like(ack('b', 4), qr/55000.*does not hold/, 'and only the holder gives one');

my $open = $bridge->session;
$open->do(q{BEGIN; SELECT cdc_bridge.claim_events('p', 'a')});
is(claim('b') . claim('a'), q{}, 'no claim waits for an open one');
record(5);
$open->do('COMMIT');

$open->do('BEGIN; ' . sprintf $record, 6);
record(7);
is(claim('a'), '4 5 7', 'an event overtakes one that is not committed');
$open->do('COMMIT');
claim('a');
is(ack('a', 7) . claim('a'), '6', 'which is not passed over');

$bridge->sql(
	q{SELECT cdc_bridge.subscribe('p', stream => 'x', checkin_interval => '200ms', replace => true)});
claim('a');
is(poll_until('the lease ends', sub { claim('b') }), '6', 'after silence, another takes over');
like(ack('a', 6), qr/does not hold/, 'and the old holder\'s acknowledgement is refused');
is(ack('b', 6) . status()->{consumer}, 'b', 'the status names the new one');

$bridge->sql(
	q{INSERT INTO cdc_bridge.events (stream, kind, detail)
	  SELECT 'x', 'stalled', jsonb_build_object('n', n) FROM generate_series(10, 10109) n});
record(10_110);
is($bridge->value(q{SELECT count(*) FROM cdc_bridge.events WHERE detail->>'n' = '10'}) . claim('b', 1),
	'010', 'a slow subscriber gets events that the table no longer keeps');

$bridge->sql('SELECT cdc_bridge.trim_queues(100); SELECT cdc_bridge.trim_queues(0)');
like(status()->{last_error}, qr/10101 events were dropped/, 'the status tells of a full queue');
is( $bridge->value(q{SELECT kind || detail FROM cdc_bridge.claim_events('p', 'b')}),
	'events_lost{"count": 10101}',
	'and so does an event');

$bridge->sql(
	q{CREATE ROLE app; GRANT EXECUTE ON FUNCTION cdc_bridge.claim_events, cdc_bridge.ack_events TO app;
	  SET ROLE app; SELECT cdc_bridge.ack_events('p', 'b', id) FROM cdc_bridge.claim_events('p', 'b')});
is($bridge->sql('SET ROLE pg_monitor; SELECT sum(pending) FROM cdc_bridge.subscription_status'),
	0, 'one grant lets a role consume, and pg_monitor sees that');

my %refusal = (
	q{subscribe('p')}                               => 'another definition',
	q{subscribe(' ')}                               => 'not be blank',
	q{subscribe('q', '{}')}                         => 'kinds must have',
	q{subscribe('q', NULL, NULL, 'http://[::1]/')}  => 'must not be a URL',
	q{subscribe('q', webhook => 'ftp://[::1]/')}    => 'must begin with',
	q{subscribe('q', webhook => 'http://[::1]:x/')} => 'not valid',
	q{subscribe('q', secret => 'k')}                => 'for a webhook',
	q{subscribe('q', checkin_interval => '0')}      => 'must be from',
	q{unsubscribe('q')}                             => 'does not exist',
	q{claim_events('q', 'a')}                       => 'does not exist',
	q{claim_events('n', 'a')}                       => 'delivered by notify',
	q{claim_events('p', '')}                        => 'not be blank',
	q{claim_events('p', 'a', 0)}                    => 'max must be',
	q{ack_events('p', 'b', NULL)}                   => 'must not be null');
like($bridge->error("SELECT cdc_bridge.$_"), qr/$refusal{$_}/, "$_ is refused") for sort keys %refusal;

my @kinds = map { /`(\w+)`/g }
  (PostgreSQL::Test::Utils::slurp_file('docs/monitoring.md') =~ /^\#\# Events\n(.*?)^\#\# /ms)[0] =~
  /^\| (`[^|]+)/mg;
$bridge->pg->psql(
	'src', "SELECT cdc_bridge.subscribe('all', '{" . join(q{,}, @kinds, 'faild') . "}')",
	stderr => \my $warnings);
like($warnings, qr/\A[^\n]*"faild"\nHINT: +Did you mean "failed"\?\z/, 'only an unknown kind warns');

done_testing();
