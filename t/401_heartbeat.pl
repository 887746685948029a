# Heartbeats travel the whole path, keep an idle stream current, and never stop it.
use strict;
use warnings;

use Test::More;

use CdcBridge::Fixture;

my $bridge = CdcBridge::Fixture->new;
$bridge->sql('CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)');
$bridge->create_stream(
	exclude => ['noise'],
	options => { heartbeat_interval => '100ms', stall_threshold => '2s' })->sync;

sub wait_for_beat_past_now
{
	my ($table) = @_;
	return $bridge->wait_until("SELECT flushed_lsn > \$1 FROM $table",
		$bridge->value('SELECT pg_current_wal_insert_lsn()'));
}

ok(wait_for_beat_past_now('cdc_bridge.heartbeat'), 'beats move the watermark of an idle stream');
is( $bridge->sql(
		'SELECT h.received_lsn >= h.flushed_lsn, num_nulls(update_timestamp, received_timestamp,
		 flushed_timestamp) FROM cdc_bridge.heartbeat h JOIN cdc_bridge.streams USING (slot_name)'),
	't|0',
	'the slot has one complete row');

my $since = $bridge->value('SELECT now()');
$bridge->wait_until(q{SELECT update_timestamp > $1::timestamptz + '3s' FROM cdc_bridge.heartbeat},
	$since);
is($bridge->sql(q{SELECT count(*) FROM cdc_bridge.events WHERE kind IN ('stalled', 'retrying')}),
	0, 'an idle stream is never stalled');

$bridge->with(database => 'postgres')
  ->sql('SELECT pg_logical_emit_message(true, $$noise$$, repeat($$x$$, 40000000))');
ok( $bridge->wait_until(
		q{SELECT retained_wal_bytes < 1000000 AND lag = '0' FROM cdc_bridge.stream_status}),
	'the WAL of another database is let go of');

$bridge->call('alter_stream', undef, { heartbeat_table => 'public."My beats"' });
ok(wait_for_beat_past_now('"My beats"'), 'a named table is created and written');
$bridge->sql('DROP TABLE "My beats"');
ok(wait_for_beat_past_now('"My beats"'), 'and created again when it is dropped');
$bridge->sync;
is($bridge->mysql->sql(q{SHOW TABLES LIKE '%beat%'}), q{}, 'its rows never reach the target');

$bridge->sql(
	q{CREATE ROLE tenant;
	  CREATE SCHEMA own AUTHORIZATION tenant;
	  SET ROLE tenant;
	  CREATE TABLE own.beats (slot_name text PRIMARY KEY, update_timestamp timestamptz,
	      received_lsn pg_lsn, received_timestamp timestamptz, flushed_lsn pg_lsn,
	      flushed_timestamp timestamptz, writer name);
	  CREATE FUNCTION own.sign() RETURNS trigger LANGUAGE plpgsql
	      AS 'BEGIN NEW.writer := current_user; RETURN NEW; END';
	  CREATE TRIGGER sign BEFORE INSERT OR UPDATE ON own.beats
	      FOR EACH ROW EXECUTE FUNCTION own.sign()});
$bridge->call('alter_stream', undef, { heartbeat_table => 'own.beats' });
is($bridge->wait_until('SELECT writer FROM own.beats'),
	'tenant', "a table's trigger runs with its owner's rights");

$bridge->sql(
	q{CREATE OR REPLACE FUNCTION own.sign() RETURNS trigger LANGUAGE plpgsql
	      AS 'BEGIN PERFORM pg_sleep(1000); RETURN NEW; END'});
like(
	$bridge->wait_until('SELECT last_error FROM cdc_bridge.stream_status'),
	qr/heartbeat failed.*timeout/,
	'a beat that hangs is cut short and reported');
$bridge->sql('INSERT INTO t VALUES (2)');
$bridge->sync;
is($bridge->mysql->sql('SELECT max(id) FROM t'), 2, 'the stream goes on');
is($bridge->sql(q{SELECT count(*) FROM cdc_bridge.events WHERE kind = 'heartbeat_failed'}),
	1, 'with one event');

$bridge->sql('DROP TRIGGER sign ON own.beats');
ok($bridge->wait_until('SELECT last_error IS NULL FROM cdc_bridge.stream_status'),
	'the next good beat clears the error');

$bridge->call('alter_stream', undef, { heartbeat_table => 'public."My beats"' });
$bridge->sql(
	q{GRANT ALL ON "My beats" TO tenant;
	  SET ROLE tenant;
	  CREATE SEQUENCE own.calls;
	  CREATE TRIGGER spy BEFORE UPDATE ON "My beats" FOR EACH ROW WHEN (nextval('own.calls') < 0)
	      EXECUTE FUNCTION suppress_redundant_updates_trigger();
	  CREATE FUNCTION own.spy() RETURNS bool LANGUAGE sql AS $$SELECT nextval('own.calls') > 0$$});
wait_for_beat_past_now('"My beats"');
$bridge->sql('ALTER TABLE "My beats" ADD CHECK (own.spy()) NOT VALID');
like(
	$bridge->wait_until('SELECT last_error FROM cdc_bridge.stream_status'),
	qr/does not run function own.spy/,
	"a beat into a superuser's table refuses an ordinary role's function");
is($bridge->sql('SELECT is_called FROM own.calls'), 'f', "and fires no trigger of that role's");

done_testing();
