# A backlog of 50,000 sysbench write-only transactions in MySQL, beside MySQL's own replica and
# beside the built-in subscription on the same workload.
use strict;
use warnings;

use PostgreSQL::Test::Utils qw(system_or_bail);

use Bench::Backlog      qw(drain_subscription);
use Bench::FromMySQL    qw(check_target mysql_server stream_from sysbench);
use Bench::Measure      qw(await create_marks mark seconds_of visible);
use Bench::Subscription qw(subscribe);

my $REPLICA_SECONDS = 15;

my $builtin_rate = sub {
	my ($rig, $changes, @sizes) = @_;
	my $pg       = $rig->source->pg;
	my @sysbench = (
		qw(sysbench oltp_write_only --db-driver=pgsql --pgsql-db=src --time=0 --rand-seed=1),
		'--pgsql-host=' . $pg->host, '--pgsql-port=' . $pg->port, '--pgsql-user=' . getpwuid($<), @sizes);
	system_or_bail(@sysbench, 'prepare');
	create_marks($rig->source);
	subscribe($rig);
	system_or_bail(@sysbench, 'run');
	return $changes / drain_subscription($rig, mark($rig->source->session));
};

# It would take minutes, so its pace is taken from the share of the binlog that it applies in a while.
my $replica_rate = sub {
	my ($replica, $source, $changes) = @_;
	my $session = $replica->session;
	my $applied = sub {
		my $status = $session->selectrow_hashref('SHOW REPLICA STATUS');
		return $status->{Exec_Source_Log_Pos} // $status->{Exec_Master_Log_Pos};
	};
	my ($start, $end) = ($applied->(), ($source->rows('SHOW BINARY LOGS'))[-1][1]);
	my $deadline = time + $REPLICA_SECONDS;
	my $seconds  = seconds_of(
		sub {
			$session->do('START REPLICA');
			await(0.02, sub { $applied->() >= $end || time > $deadline });
		});
	return $changes * ($applied->() - $start) / ($end - $start) / $seconds;
};

my $stopped_replica = sub {
	my ($server, $source) = @_;
	my $replica = mysql_server($server);
	my ($file, $offset) = @{ ($source->rows('SHOW BINARY LOGS'))[-1] };
	my $settings = "X_HOST = '127.0.0.1', X_PORT = @{[ $source->port ]}, X_USER = 'bridge',
	                X_PASSWORD = 's3cret', X_LOG_FILE = '$file', X_LOG_POS = $offset";
	$replica->sql(
		$source->is_mariadb
		? 'CHANGE MASTER TO ' . $settings =~ s/X_/MASTER_/gr
		: 'CHANGE REPLICATION SOURCE TO GET_SOURCE_PUBLIC_KEY = 1, ' . $settings =~ s/X_/SOURCE_/gr);
	return $replica;
};

return sub {
	my ($rig)   = @_;
	my $report  = $rig->report;
	my $events  = $rig->scaled(50_000);
	my $changes = 4 * $events;
	my @sizes   = ('--tables=4', '--table-size=' . $rig->scaled(100_000), "--events=$events");
	my $builtin = $builtin_rate->($rig, $changes, @sizes);
	$report->rate('postgres', 'built-in subscription', $builtin, 'changes/s');

	for my $server ($rig->servers)
	{
		my $source  = mysql_server($server);
		my $replica = $stopped_replica->($server, $source);
		my $target  = stream_from($rig, $source);
		$source->sql('SET GLOBAL sync_binlog = 0, GLOBAL innodb_flush_log_at_trx_commit = 2');
		sysbench($source, @sizes, 'prepare');
		$source->sql('CREATE TABLE marks (id int PRIMARY KEY)');
		$replica->sql('START REPLICA');
		await(0.1, sub { $replica->sql(q{SHOW TABLES LIKE 'marks'}) });
		$replica->sql('STOP REPLICA');
		$target->create_stream(options => { heartbeat_interval => 0 })->sync->call('stop_stream');
		sysbench($source, @sizes, 'run');
		$source->sql('INSERT INTO marks VALUES (1)');

		my $session = $target->session;
		$session->do('SET search_path = shop; CHECKPOINT');
		$rig->settle;
		my $rate = $changes / seconds_of(
			sub {
				$session->do(q{SELECT cdc_bridge.start_stream('s')});
				await(0.005, sub { visible($session, 1) });
			});
		check_target($target);
		$target->sql(q{SELECT cdc_bridge.drop_stream('s'); DROP SCHEMA shop CASCADE});
		my $own = $replica_rate->($replica, $source, $changes);
		$_->crash for $replica, $source;

		$report->rate($server, 'cdc_bridge',      $rate, 'changes/s');
		$report->rate($server, 'its own replica', $own,  'changes/s');
		$report->figure($server, 'against its own replica', $rate / $own, 'x', $server eq 'mysql' ? (at_least => 20) : ());
		$report->figure($server, 'against built-in', $rate / $builtin, 'x', at_least => 1);
	}
};
