# Where changes are lost for good, the stream fails and never goes on with a gap; resync mends it.
use strict;
use warnings;

use Test::More;

use CdcBridge::Fixture;

my $bridge = CdcBridge::Fixture->new;
my $mysql  = $bridge->mysql;
my $last_id = 0;

sub insert_row
{
	return $bridge->sql('INSERT INTO t VALUES (' . ++$last_id . ')');
}

sub fails_until_resync
{
	my ($gap, $cause) = @_;
	insert_row();
	my $said = $bridge->wait_for_failure;
	like($said, $cause,     "$gap: the failure names the cause");
	like($said, qr/resync/, "$gap: and the way out");

	$bridge->error(q{SELECT cdc_bridge.start_stream('s')});
	like($bridge->error(q{SELECT cdc_bridge.wait_for_sync('s', '1min')}),
		$cause, "$gap: starting again does not help");
	is($mysql->sql("SELECT count(*) FROM t WHERE id = $last_id"),
		0, "$gap: nothing after the gap is applied");

	$bridge->call('resync');
	$bridge->call('start_stream');
	return $bridge->is_equal("$gap: equal after resync");
}

# The server is restarted with the stream's workers unable to run, as after a failover.
sub without_workers
{
	my ($script) = @_;
	my $pg = $bridge->pg;
	$pg->append_conf('postgresql.conf', 'max_worker_processes = 0');
	$pg->restart;
	$bridge->sql($script);
	$pg->append_conf('postgresql.conf', 'max_worker_processes = 24');
	return $pg->restart;
}

$bridge->sql('CREATE TABLE t (id int PRIMARY KEY)');
$bridge->create_stream->sync;

my $slot = $bridge->status->{slot_name};
without_workers("INSERT INTO t VALUES (-1); SELECT pg_drop_replication_slot('$slot')");
fails_until_resync('a dropped slot', qr/slot/);

$slot = $bridge->status->{slot_name};
without_workers(
	"INSERT INTO t VALUES (-2); SELECT pg_drop_replication_slot('$slot');
	 SELECT pg_create_logical_replication_slot('$slot', 'cdc_bridge')");
fails_until_resync('a slot made anew', qr/slot/);

$mysql->backup('old');
insert_row();
my $written = $bridge->value('SELECT pg_current_wal_lsn()');
$bridge->sync;
$bridge->wait_until('SELECT confirmed_flush_lsn >= $1 FROM pg_replication_slots', $written);
$mysql->restore('old');
fails_until_resync('a restored target', qr/target/);

done_testing();
