# A copy of the data directory disturbs nothing, and take_over is the way to make it the owner.
use strict;
use warnings;

use Test::More;

use CdcBridge::Cluster qw(disk_clone_of target_record);
use CdcBridge::Fixture;

my $bridge = CdcBridge::Fixture->new;
my $write  = 'INSERT INTO t DEFAULT VALUES';
$bridge->sql("CREATE TABLE t (id serial PRIMARY KEY, at timestamp DEFAULT now()); $write");
$bridge->create_stream(options => { checkin_interval => '1d' })->sync;
my ($staging, $stale) = map { disk_clone_of($bridge, $_) } qw(staging stale);
$bridge->sql($write);
$bridge->is_equal('a restart of the same server does not wait for checkin_interval');

$bridge->call('alter_stream', undef, { checkin_interval => '1s' });
my ($record, $worker) = (target_record($bridge->sync), $bridge->worker_pid);
$staging->pg->start;
$staging->wait_until('SELECT deposed FROM cdc_bridge.owners');
is_deeply(
	[ @{ $staging->status }{qw(state owner pid)} ],
	[ 'standby', $bridge->status->{owner}, undef ],
	'a clone on the same host stands by, and names the owner');
$staging->sql("$write; CREATE TABLE staged (id int PRIMARY KEY)");
like($staging->error("SELECT cdc_bridge.$_"), qr/owned by another server.*take_over/s, "it refuses $_")
  for q{resync('s')}, q{resync('s', 't')}, q{verify('s', repair => true)}, q{create_syncpoint('s')},
  q{wait_for_sync('s')}, q{prepare_upgrade('s')};
$staging->call($_) for qw(stop_stream start_stream);
is($bridge->worker_pid, $worker, "the original's worker is undisturbed");

$bridge->pg->stop;
$staging->pg->restart;
is($staging->status->{state}, 'standby', 'the clone stands by while the original is down too');
$staging->call('drop_stream');
is(target_record($bridge), $record, 'and its drop_stream leaves the target alone');
$staging->pg->stop;
$bridge->pg->start;

# Its WAL grows past the target's position, but is not the WAL that the target was fed from.
$stale->pg->start;
$stale->sql('INSERT INTO t SELECT generate_series(1000, 9000)');
$stale->pg->restart;
$stale->call('alter_stream', undef, { checkin_interval => '1s' });
$stale->call('take_over');
like($stale->wait_for_failure, qr/history lacks.*resync/, 'a clone that lacks changes cannot go on');
is($bridge->wait_for_state('standby')->{owner}, $stale->status->{owner}, 'but it is the owner');
$bridge->sql($write);
$bridge->call('take_over');
$bridge->is_equal('the original takes the stream back with no copy');

$stale->call($_) for qw(take_over resync);
$stale->is_equal('take_over and resync make the target equal to the clone');
$bridge->wait_for_state('standby');
$bridge->call('take_over');
like($bridge->wait_for_failure, qr/resync/, 'after which the original needs a resync');

done_testing();
