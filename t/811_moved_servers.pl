# What counts as the same server: a move, a new host name, a snapshot, a recovered backup.
use strict;
use warnings;

use PostgreSQL::Test::Cluster;
use Test::More;

use CdcBridge::Cluster qw(disk_clone_of target_record);
use CdcBridge::Fixture;

my $bridge = CdcBridge::Fixture->new;
my $write  = 'INSERT INTO t DEFAULT VALUES';
$bridge->sql("CREATE TABLE t (id serial PRIMARY KEY); $write");
$bridge->create_stream(options => { checkin_interval => '1s' })->sync;

sub kinship
{
	my (@changed) = @_;
	return $bridge->value('SELECT cdc_bridge.kinship(server || $1) FROM cdc_bridge.owners',
		'{' . join(q{,}, map { qq{"$_": "other"} } @changed) . '}');
}
is(kinship('mount'), 'self', 'a reboot leaves the server the same');
SKIP:
{
	skip 'only Linux tells one run of its kernel from the next', 1 if $^O ne 'linux';
	is(kinship('path'), 'self', 'so does a new host name under the same kernel');
}
is(kinship(qw(mount path)), 'stranger', 'both at once could be a snapshot on another host');
is(kinship('files'),        'stranger', 'and other files in the same place are a copy');

$bridge->pg->backup('base');
my $node = PostgreSQL::Test::Cluster->new('recovered');
$node->init_from_backup($bridge->pg, 'base', has_restoring => 1, standby => 0);
$node->append_conf('postgresql.conf', "recovery_target = immediate\nrecovery_target_action = promote");
$node->start;
my $recovered = $bridge->with(pg => $node);
ok($recovered->wait_until('SELECT deposed FROM cdc_bridge.owners'),
	'a backup that is recovered to a point in time is a copy, although its timeline descends');
$node->stop;

# A snapshot that is mounted in the original's place has its pg_control, and older contents.
my $snapshot = disk_clone_of($bridge, 'snapshot');
$bridge->sql($write);
$bridge->sync->pg->restart;
$bridge->sync->pg->stop;
my $record = target_record($bridge);
system('cp', '-R', $snapshot->pg->data_dir . "/$_", $bridge->pg->data_dir) == 0
  or BAIL_OUT("could not copy $_")
  for qw(base global pg_replslot pg_wal pg_xact);
$bridge->pg->start;
$bridge->wait_until('SELECT deposed FROM cdc_bridge.owners');
is($bridge->status->{state}, 'standby', 'a snapshot that looks like the owner is told by its WAL');
is(target_record($bridge),   $record,   'before it has touched the target');

$bridge->call($_) for qw(take_over resync);
$bridge->sync->sql($write);
my $moved = disk_clone_of($bridge->sync, 'moved');
$bridge->call('stop_stream');
$moved->pg->start;
$moved->sql($write);
$moved->call('take_over');
$moved->is_equal('a data directory that was moved goes on after take_over');

$record = target_record($bridge);
$bridge->call('drop_stream');
is(target_record($bridge), $record, 'a stopped owner that does not know of that cleans nothing up');

done_testing();
