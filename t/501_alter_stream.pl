# Stopping, starting and altering a stream that runs.
use strict;
use warnings;

use Test::More;

use CdcBridge::Fixture;

my $bridge   = CdcBridge::Fixture->new;
my $mysql    = $bridge->mysql;
my $revision = 'SELECT revision FROM cdc_bridge.streams';

$bridge->sql('CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1)');
$bridge->create_stream->sync;

my @before = ($bridge->worker_pid, $bridge->value($revision));
$bridge->call('start_stream');
is_deeply([ $bridge->sync->worker_pid, $bridge->value($revision) ],
	\@before, 'starting a healthy stream changes nothing');

$bridge->call('stop_stream');
is($bridge->pid_of('worker'), undef, 'stop_stream returns once the worker has ended');
$bridge->sql('INSERT INTO t VALUES (2)');
$bridge->call('alter_stream', undef, { workers => 1 });
$bridge->call('set_column', 't', 'v', undef, undef, 'null');
is($bridge->status->{state}, 'stopped', 'changes leave a stopped stream stopped');
$bridge->call('start_stream');
$bridge->is_equal('it goes on where it stopped');

my $wrong = $bridge->url(password => 'wrong');
like($bridge->error("SELECT cdc_bridge.alter_stream('s', '$wrong')"),
	qr/Access denied/, 'a URL that does not work is refused');

$mysql->sql(q{CREATE USER second@'%' IDENTIFIED BY 'other'; GRANT ALL ON shop.* TO second@'%'});
$bridge->call('alter_stream', $bridge->url(user => 'second', password => 'other'));
$mysql->sql(q{DROP USER bridge@'%'});
$bridge->sql('INSERT INTO t VALUES (3)');
$bridge->is_equal('a running stream goes on under a new URL');
isnt($mysql->sql(q{SELECT COUNT(*) FROM information_schema.processlist WHERE user = 'second'}),
	0, 'as the new user');

# At this rate, the table would take more than half an hour.
$bridge->call('alter_stream', undef, { copy_rate_limit => '1kB/s', batch_rows => 10 });
$bridge->sql(q{INSERT INTO t SELECT g, repeat('x', 1000) FROM generate_series(10, 2000) g});
$bridge->call('alter_stream', undef, { batch_rows => undef });
$bridge->is_equal('copy_rate_limit does not hold up changes');
$bridge->call('alter_stream', undef, { batch_rows => 10 });
$bridge->call('resync', 't');
like($bridge->error(q{SELECT cdc_bridge.wait_for_sync('s', '2s')}),
	qr/57014|time/, 'but it holds up a copy');
cmp_ok($bridge->table_status('t')->{rows_copied}, '<', 1000, 'which has not got far');
$bridge->call('alter_stream', undef, { copy_rate_limit => undef, batch_rows => undef });
$bridge->is_equal('resetting the limit lets the copy finish');

done_testing();
