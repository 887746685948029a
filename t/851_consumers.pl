# Three consumers over 100 subscriptions, of which one is killed with events in its hands.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use Test::More;

use CdcBridge::Fixture;

my $bridge = CdcBridge::Fixture->new(mysql => 0);

# A consumer that is told to dawdle claims, and then neither works nor acknowledges.
$bridge->sql(<<'SQL');
SELECT cdc_bridge.subscribe('sub' || n, checkin_interval => '2s') FROM generate_series(1, 100) n;
CREATE TABLE handled (subscription text, id bigint, consumer text, turn serial);
CREATE TABLE dawdlers (consumer text);
CREATE PROCEDURE consume(me text) LANGUAGE plpgsql AS $$
DECLARE
	name text;
	ids bigint[];
BEGIN
	FOR name IN SELECT 'sub' || n FROM generate_series(1, 100) n LOOP
		ids := ARRAY(SELECT id FROM cdc_bridge.claim_events(name, me));
		COMMIT;
		CONTINUE WHEN ids = '{}' OR me IN (TABLE dawdlers);
		BEGIN
			INSERT INTO handled SELECT name, unnest(ids), me;
			PERFORM cdc_bridge.ack_events(name, me, ids[cardinality(ids)]);
		EXCEPTION WHEN object_not_in_prerequisite_state THEN
			RAISE LOG '% has lost %', me, name;
		END;
		COMMIT;
	END LOOP;
END
$$;
SQL

sub start_consumer
{
	my ($name) = @_;
	my $script = PostgreSQL::Test::Utils::tempdir() . '/consume.sql';
	append_to_file($script, "CALL consume('$name');\n\\sleep 50 ms\n");
	return $bridge->pgbench(qw(--no-vacuum --time=600), "--file=$script");
}

sub record_events
{
	return $bridge->sql(q{SELECT cdc_bridge.record_event('s', 'stalled', NULL);} x 5);
}

sub shares_become
{
	my ($shares) = @_;
	return $bridge->wait_until(
		'SELECT array_agg(n ORDER BY n) = $1::bigint[]
		 FROM (SELECT count(consumer) FROM cdc_bridge.subscription_status GROUP BY consumer) s (n)', $shares);
}

my %consumer = (a => start_consumer('a'));
ok(shares_become('{100}'), 'one consumer holds all subscriptions');
$consumer{$_} = start_consumer($_) for qw(b c);
record_events();
ok(shares_become('{33, 33, 34}'), 'and they spread evenly over three');

$bridge->sql(q{INSERT INTO dawdlers VALUES ('b')});
record_events();
$bridge->wait_until(
	q{SELECT true FROM cdc_bridge.subscription_states WHERE consumer = 'b' AND handed <> '{}'});
$bridge->sql(q{SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE query ~ '^CALL.*''b'''});
$consumer{b}->kill_kill;
record_events();
ok(shares_become('{50, 50}'), 'the two that are left share those of the third');
$bridge->wait_until('SELECT sum(pending) = 0 FROM cdc_bridge.subscription_status');
$consumer{$_}->kill_kill for qw(a c);

is( $bridge->sql(
		'SELECT count(*), ids FROM (
		     SELECT array_agg(id ORDER BY turn) FROM handled GROUP BY subscription) h (ids) GROUP BY ids'),
	'100|{' . join(q{,}, 1 .. 15) . '}',
	'each subscription got each event once, in order');

done_testing();
