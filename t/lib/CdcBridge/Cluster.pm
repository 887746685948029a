package CdcBridge::Cluster;

=head1 NAME

CdcBridge::Cluster - standbys and copies of a fixture's PostgreSQL

=head1 SYNOPSIS

  my $standby = standby_of($bridge, 'b');     # a fixture for the same stream on that server
  keep_slot($bridge, $standby);               # returns once the standby has the stream's slot
  catch_up($bridge, $standby);
  $standby->pg->promote;

  my $clone = disk_clone_of($bridge, 'c');    # restarts the original; the clone is not started
  my $before = target_record($bridge);        # all that a server could disturb at the target

=cut

use strict;
use warnings;

use Exporter qw(import);
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::RecursiveCopy;

use CdcBridge::Poll qw(poll_until);

our @EXPORT_OK = qw(catch_up disk_clone_of keep_slot standby_of syncs_slots target_record);

sub syncs_slots
{
	my ($bridge) = @_;
	return $bridge->value(q{SELECT current_setting('sync_replication_slots', true) IS NOT NULL});
}

sub standby_of
{
	my ($bridge, $name) = @_;
	my $node = PostgreSQL::Test::Cluster->new($name);
	$bridge->value('SELECT pg_create_physical_replication_slot($1, true)', $name);
	$bridge->pg->backup($name);
	$node->init_from_backup($bridge->pg, $name, has_streaming => 1);
	$node->append_conf(
		'postgresql.conf', sprintf q{
		primary_conninfo = '%s dbname=postgres application_name=%s'
		primary_slot_name = '%2$s'
		hot_standby_feedback = on
		synchronous_standby_names = ''
		wal_retrieve_retry_interval = 100ms}, $bridge->pg->connstr, $name);
	$node->start;
	return $bridge->with(pg => $node);
}

sub catch_up
{
	my ($bridge, $standby) = @_;
	return $standby->wait_until('SELECT pg_last_wal_replay_lsn() >= $1',
		$bridge->value('SELECT pg_current_wal_flush_lsn()'));
}

# A slot can be synchronized only once it has moved past the standby's own horizon.
sub _synchronize_slot
{
	my ($bridge, $standby) = @_;
	$standby->pg->append_conf('postgresql.conf', 'sync_replication_slots = on');
	$standby->pg->reload;
	return poll_until(
		'the standby has the slot',
		sub {
			$bridge->sql('SELECT pg_log_standby_snapshot()');
			$bridge->sync;
			$standby->value('SELECT true FROM pg_replication_slots WHERE synced AND NOT temporary');
		});
}

# As Patroni does it.
sub _copy_slot
{
	my ($bridge, $standby) = @_;
	my $folder = '/pg_replslot/' . $bridge->status->{slot_name};
	$bridge->sql('CHECKPOINT');
	catch_up($bridge, $standby);
	$standby->pg->stop;
	PostgreSQL::Test::RecursiveCopy::copypath($bridge->pg->data_dir . $folder,
		$standby->pg->data_dir . $folder);
	return $standby->pg->start;
}

sub keep_slot
{
	my ($bridge, $standby) = @_;
	return syncs_slots($bridge) ? _synchronize_slot($bridge, $standby) : _copy_slot($bridge, $standby);
}

sub disk_clone_of
{
	my ($bridge, $name) = @_;
	my $node = PostgreSQL::Test::Cluster->new($name);
	$bridge->pg->stop;
	$bridge->pg->backup_fs_cold($name);
	$bridge->pg->start;
	$node->init_from_backup($bridge->pg, $name);
	return $bridge->with(pg => $node);
}

sub target_record
{
	my ($bridge) = @_;
	return $bridge->mysql->sql(
		'SELECT epoch, claim, server FROM _cdc_bridge_owner;
		 SELECT epoch, claim, generation FROM _cdc_bridge_stream;
		 SELECT relid FROM _cdc_bridge_table ORDER BY 1; SHOW TABLES');
}

1;
