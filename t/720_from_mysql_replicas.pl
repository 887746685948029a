# A stream from a replica: it writes nothing there, shows the replica's lag as its own, and stops
# where the primary's changes cannot reach it.
use strict;
use warnings;

use Test::More;

use CdcBridge::FromMySQL;
use CdcBridge::Poll qw(poll_until);
use CdcBridge::Replica;

my @options = CdcBridge::Replica->options;
my $direct  = CdcBridge::FromMySQL->new(options => \@options);
my $primary = CdcBridge::Replica->adopt($direct->mysql)->clear_binlog;
my $replica = CdcBridge::Replica->new(options => \@options)->start->clear_binlog;
my $bridge  = $direct->with(mysql => $replica);
my $status  = 'FROM cdc_bridge.stream_status';
my $rows    = 0;

sub insert_row
{
	my ($server) = @_;
	return $server->sql('INSERT INTO t VALUES (?)', ++$rows);
}

sub errors_of
{
	my ($url, @exclude) = @_;
	return $bridge->value(
		q{SELECT string_agg(message || ' ' || hint, ' ') FROM cdc_bridge.check_stream(
		      $1, direction => 'from_mysql', exclude => $2, options => '{"target_schema": "other"}')
		  WHERE severity = 'error'}, $url, \@exclude) // q{};
}

sub sync_error
{
	return $bridge->error(q{SELECT cdc_bridge.wait_for_sync('s', '700ms')});
}

$primary->sql('CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE u (id int PRIMARY KEY)');
$replica->follow($primary)->catch_up($primary);

subtest 'a running replica' => sub {
	$bridge->create_stream(options => { heartbeat_interval => '50ms', stall_warning_interval => '1s' })->sync;
	insert_row($primary);
	$bridge->sync;
	is_deeply([ $direct->differences ], [], 'wait_for_sync waits for what the primary has committed');
	is($replica->gtids, $primary->gtids, 'the heartbeat has made no GTID on the replica');
	like($bridge->error("SELECT cdc_bridge.cutover('s', dry_run => $_)"), qr/its source is a replica/, "cutover refuses (dry_run $_)")
	  for qw(true false);
};

for my $thread (qw(IO_THREAD SQL_THREAD))
{
	subtest "a stopped $thread" => sub {
		$replica->control('STOP', $thread);
		insert_row($primary);
		like(sync_error(), qr/timeout/, 'wait_for_sync does not return');
		$bridge->wait_until("SELECT waiting_on ~ 'replica that is stopped' AND lag > '0' $status");
		if ($thread eq 'SQL_THREAD')
		{
			$bridge->wait_for_state('stalled');
			my ($pid, $lag) = @{ $bridge->status }{qw(pid lag)};
			$bridge->value('SELECT pg_terminate_backend($1)', $pid);
			$bridge->wait_until("SELECT pid <> \$1 AND waiting_on ~ 'replica' AND epoch > 1 $status", $pid);
			ok($bridge->value("SELECT lag > \$1 $status", $lag), 'the lag outlasts the worker');
		}
		$replica->control('START');
		$bridge->sync;
		is_deeply([ $direct->differences ], [], 'it returns once the replica has caught up');
		ok($bridge->wait_until("SELECT state = 'streaming' AND lag = '0' AND waiting_on IS NULL $status"), 'and all is well');
	};
}

subtest 'a lagging replica' => sub {
	my $holder = $replica->session;
	$holder->do('LOCK TABLES t READ');
	my $clock = $primary->is_mariadb ? q{} : 'SET original_commit_timestamp = 1000000 * UNIX_TIMESTAMP();';
	$primary->sql("SET timestamp = UNIX_TIMESTAMP() - 3600; $clock INSERT INTO t VALUES (-1)");
	ok($bridge->wait_until("SELECT lag > '59 min' AND waiting_on ~ 'replica that lags' $status"), "lag counts from the primary's commit");
	like(sync_error(), qr/timeout/, 'wait_for_sync does not return');

	my $reader = $bridge->session(AutoCommit => 0);
	$reader->do('LOCK shop.t');
	$holder->disconnect;
	ok($bridge->wait_until("SELECT lag > '59 min' AND waiting_on ~ 'lock at the target' $status"), 'also once the replica has it');
	$reader->rollback;
	$bridge->is_equal('the row arrives');
};

subtest 'filters' => sub {
	my %refusing = (do_db => 'other', ignore_db => 'shop', do_table => 'shop.t', wild_do_table => 'shop.t%', wild_ignore_table => 'sh_p.u%');
	$bridge->call('stop_stream');
	for my $name (sort keys %refusing)
	{
		$replica->set_filter($name, $refusing{$name});
		like(errors_of($replica->url), qr/replicate_$name keeps out/, "replicate_$name fails the check");
		is(errors_of($replica->url, 'u'), q{}, "replicate_$name lets the other table through") if $name =~ /table/;
		$replica->set_filter($name, q{});
	}
	$bridge->call('start_stream');
	$bridge->sync;
	$replica->set_filter(ignore_table => 'shop.u');
	like($bridge->wait_for_failure, qr/replicate_ignore_table keeps out table shop[.]u/, 'one that is set later stops the stream');
	$replica->set_filter(ignore_table => q{});
	$bridge->call('start_stream');
	$bridge->is_equal('which goes on without it');
	is(join(q{,}, map { $bridge->copies($_) } qw(t u)), '1,2', 'after a fresh copy of that table');

	my $ignore = sub {
		$replica->control('STOP');
		$replica->sql("CHANGE MASTER TO IGNORE_SERVER_IDS = (@_)");
		$replica->control('START');
	};
	return if !$replica->is_mariadb;    # MySQL refuses this filter together with GTIDs.
	$ignore->($primary->sql('SELECT @@server_id'));
	like($bridge->wait_for_failure, qr/IGNORE_SERVER_IDS = [(]\d+[)] keeps out/, 'so does a filter by server');
	like(errors_of($replica->url), qr/IGNORE_SERVER_IDS/, 'which fails the check');
	$ignore->();
	$bridge->call('start_stream');
	$bridge->is_equal('the stream goes on without it');
};

subtest 'a named channel' => sub {
	$replica->promote->follow($primary, 'named')->control('STOP', undef, 'named');
	insert_row($primary);
	like(sync_error(), qr/timeout/, 'counts too');
	$replica->control('START', undef, 'named');
	$bridge->sync;
	is_deeply([ $direct->differences ], [], 'until it has caught up');
};

if ($replica->is_mariadb)
{
	subtest 'an account that may not see the channels' => sub {
		$_->sql(q{SET sql_log_bin = 0; CREATE USER plain IDENTIFIED BY 's3cret';
		          GRANT SELECT, REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO plain}) for $primary, $replica;
		is(errors_of($primary->url(user => 'plain')), q{}, 'is enough on a primary');
		like(errors_of($replica->url(user => 'plain')), qr/GRANT SLAVE MONITOR/, 'but not on a replica');
		$primary->sql('RESET SLAVE ALL');
		is(errors_of($primary->url(user => 'plain')), q{}, 'also after RESET SLAVE there');
		$replica->control('STOP', undef, 'named');
		like(errors_of($replica->url(user => 'plain')), qr/GRANT SLAVE MONITOR/, 'even a stopped one');
		$replica->control('START', undef, 'named');

		$replica->sql('SET sql_log_bin = 0; REVOKE SLAVE MONITOR, SUPER ON *.* FROM bridge');
		$bridge->call($_) for qw(stop_stream start_stream);
		insert_row($primary);
		$bridge->wait_until('SELECT count(*) FROM shop.t WHERE id = $1', $rows);
		ok($bridge->wait_until("SELECT waiting_on ~ 'SLAVE MONITOR' AND lag > '0' $status"), 'a running stream goes on, and asks for it');
		like($bridge->error(q{SELECT cdc_bridge.cutover('s')}), qr/GRANT SLAVE MONITOR/, 'as does cutover');
		$replica->sql('SET sql_log_bin = 0; GRANT ALL ON *.* TO bridge');
		$bridge->is_equal('the GRANT takes effect by itself');
	};
}

subtest 'promotion and demotion' => sub {
	is($replica->gtids, $primary->gtids, 'the replica still has no GTID of its own');
	$replica->promote('named');
	poll_until('the heartbeat begins', sub { $replica->sql('SELECT count(*) FROM _cdc_bridge_heartbeat') });
	$replica->sql('SET GLOBAL read_only = 1');
	$bridge->sync;
	$primary->follow($replica)->catch_up($replica)->promote;
	$replica->follow($primary)->sql('SET GLOBAL read_only = 0');
	insert_row($primary);
	$bridge->is_equal('the stream goes on at a demoted primary');
	$bridge->call('drop_stream');
	is($replica->gtids, $primary->gtids, 'where neither the heartbeat nor drop_stream writes');
};

subtest 'a replica that does not log what it applies' => sub {
	$bridge->sql('DROP SCHEMA shop CASCADE');
	$replica->promote->restart('--skip-log-slave-updates');
	$bridge->create_stream(options => { heartbeat_interval => 0 })->sync;
	$replica->follow($primary);
	insert_row($primary);
	like($bridge->wait_for_failure, qr/does not log what it applies/, 'a server that becomes one stops the stream');
	like(errors_of($replica->url), qr/log_slave_updates/, 'and fails the check');
	$replica->catch_up($primary)->promote;
	$bridge->call('start_stream');
	$bridge->is_equal('what it has applied meanwhile is copied');

	$bridge->call('stop_stream');
	insert_row($primary);
	$replica->follow($primary)->catch_up($primary)->promote;
	$bridge->call('start_stream');
	$bridge->is_equal('also if the stream was stopped all that time');
};

subtest 'a channel that applies nothing' => sub {
	my $copies = $bridge->copies('t');
	$replica->follow($primary);
	$bridge->wait_for_failure;
	$replica->control('STOP');
	$bridge->call('start_stream');
	ok($bridge->wait_until("SELECT waiting_on ~ 'RESET \\w+ ALL' $status"), 'a stopped one does not stop the stream');
	$replica->promote;
	$bridge->is_equal('which goes on once it is removed');
	is($bridge->copies('t'), $copies, 'with no new copy');
};

subtest 'the primary of one database that replicates another' => sub {
	my $copies = $bridge->copies('t');
	$replica->sql($replica->is_mariadb ? q{SET GLOBAL replicate_wild_do_table = 'other.%'}
		: q{CHANGE REPLICATION FILTER replicate_wild_do_table = ('other.%')});
	$replica->follow($primary);
	$primary->sql('CREATE DATABASE other; CREATE TABLE other.t (id int PRIMARY KEY); INSERT INTO other.t VALUES (1)');
	insert_row($replica->catch_up($primary));
	$bridge->is_equal('a stream goes on, although that channel is not logged');
	insert_row($replica->control('STOP'));
	$bridge->is_equal('and does not wait for it');
	is($bridge->copies('t'), $copies, 'with no new copy');
	if ($replica->is_mariadb)
	{
		$replica->sql('SET sql_log_bin = 0; REVOKE SLAVE MONITOR, SUPER ON *.* FROM bridge');
		$bridge->call('stop_stream');
		$replica->control('START');
		$bridge->call('start_stream');
		like($bridge->wait_for_failure, qr/GRANT SLAVE MONITOR/, 'an account that cannot see the filter needs the privilege');
		$replica->sql('SET sql_log_bin = 0; GRANT ALL ON *.* TO bridge');
		$bridge->call('start_stream');
		$bridge->sync;
		is($bridge->copies('t'), $copies, 'but no new copy');
	}
	like(errors_of($replica->url), qr/keeps out database "shop".*allow_replica_filters/, 'a new stream needs the option');
	like($bridge->error(q{SELECT cdc_bridge.cutover('s', dry_run => true)}), qr/its source is a replica/, 'as does cutover');
	$bridge->call('alter_stream', undef, { allow_replica_filters => 'true' });
	is($bridge->error(q{SELECT cdc_bridge.cutover('s', dry_run => true)}), q{}, 'which then goes ahead');
	$bridge->with(stream => 'new')->create_stream(options => { target_schema => 'new', allow_replica_filters => 'true' })->sync;
	is($bridge->sql('SELECT max(id) FROM new.t'), $rows, 'like the new stream');
};

done_testing();
