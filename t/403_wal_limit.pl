# max_retained_wal bounds what a running, stopped or failed stream holds back.
use strict;
use warnings;

use Test::More;

use CdcBridge::Fixture;

my $bridge = CdcBridge::Fixture->new;
$bridge->sql('CREATE TABLE t (id serial PRIMARY KEY, v float8)');
$bridge->create_stream(options => { max_retained_wal => '64MB' })->sync;

sub write_wal
{
	my ($megabytes) = @_;
	return $bridge->with(database => 'postgres')
	  ->sql("SELECT pg_logical_emit_message(true, 'noise', repeat('x', 1048576))
	         FROM generate_series(1, $megabytes)");
}

sub gives_up_slot
{
	my ($state) = @_;
	write_wal(66);
	$bridge->wait_until(q{SELECT last_error ~ 'max_retained_wal' FROM cdc_bridge.stream_status});
	like($bridge->wait_for_failure, qr/cdc_bridge[.]resync[(]'s'[)]/, "$state: asks for a resync");
	is($bridge->sql('SELECT count(*) FROM pg_replication_slots'), 0, "$state: the slot is gone");
	return;
}

sub recovers_by_resync
{
	my ($state) = @_;
	$bridge->sql('INSERT INTO t (v) VALUES (1)');
	$bridge->call('resync');
	return $bridge->is_equal("$state: resync makes the target equal");
}

$bridge->call('stop_stream');
write_wal(34);
like(
	$bridge->wait_until(q{SELECT detail::text FROM cdc_bridge.events WHERE kind = 'wal_warning'}),
	qr/max_retained_wal is 64 MB/,
	'half of the limit warns');
is($bridge->status->{state}, 'stopped', 'and changes nothing');
gives_up_slot('stopped');
is($bridge->sql(q{SELECT count(*) FROM cdc_bridge.events WHERE kind = 'wal_warning'}),
	1, 'the warning came once');
$bridge->call('start_stream');
like($bridge->wait_for_failure, qr/slot .* is lost.*resync/, 'start_stream does not skip the gap');
recovers_by_resync('stopped');

$bridge->sql(q{INSERT INTO t (v) VALUES ('NaN')});
$bridge->wait_for_failure;
gives_up_slot('failed');
$bridge->sql(q{DELETE FROM t WHERE v = 'NaN'});
recovers_by_resync('failed');

$bridge->mysql->freeze;
gives_up_slot('running');
$bridge->mysql->thaw;
recovers_by_resync('running');

done_testing();
