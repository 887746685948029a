# A stream that finds no free background process says so, and starts when one is free.
use strict;
use warnings;

use Test::More;

use CdcBridge::Fixture;

my $bridge = CdcBridge::Fixture->new(pg_conf => 'max_logical_replication_workers = 0');
my $other  = $bridge->with(stream => 'other', mysql_database => 'other');
$bridge->sql('CREATE TABLE t (id serial PRIMARY KEY)');
$_->create_stream->sync for $bridge, $other;

sub restart_with
{
	my ($processes) = @_;
	$bridge->pg->append_conf('postgresql.conf', "max_worker_processes = $processes");
	return $bridge->pg->restart;
}

sub wait_for_starved_stream
{
	return $bridge->wait_until(
		q{SELECT name FROM cdc_bridge.stream_status
		  WHERE state = 'retrying' AND last_error ~ 'no process free'
		    AND hint ~ 'ALTER SYSTEM SET max_worker_processes'});
}

restart_with(1);
ok(wait_for_starved_stream(), 'with no room for a supervisor');

restart_with(3);
my $running =
  $bridge->wait_until(q{SELECT name FROM cdc_bridge.stream_status WHERE state = 'streaming'});
my ($lucky, $starved) = $running eq 's' ? ($bridge, $other) : ($other, $bridge);
is(wait_for_starved_stream(), $starved->stream, 'with room for one worker of two');
$bridge->sql('INSERT INTO t DEFAULT VALUES');
$lucky->is_equal('the other stream is not affected');
$lucky->call('stop_stream');
$starved->is_equal('the stream starts by itself when a process is free');

done_testing();
