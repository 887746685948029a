# Replicates a database under pgbench load between two throwaway servers.  Run by "make demo".
use strict;
use warnings;

use POSIX qw(pause);

use CdcBridge::Console qw(show);
use CdcBridge::Fixture;

my $SECONDS_OF_LOAD = 12;

sub show_progress
{
	my ($bridge) = @_;
	my ($now) = $bridge->rows(
		q{SELECT s.state, coalesce(extract(epoch FROM s.lag), 0) AS lag,
		         coalesce(sum(rows_copied), 0) AS copied,
		         coalesce(sum(inserts + updates + deletes), 0) AS changes
		  FROM cdc_bridge.stream_status s LEFT JOIN cdc_bridge.table_status t ON t.stream = s.name
		  GROUP BY 1, 2});
	show('  %-10s %12d %16d %9.3f s', @{$now}{qw(state copied changes lag)});
	return;
}

show('Starting PostgreSQL and MySQL, and filling a database with 500,000 accounts.');
my $bridge = CdcBridge::Fixture->new->with(stream => 'shop')->pgbench_tables(5);
my $mysql  = $bridge->mysql;

show('pgbench now writes 500 transactions a second, and meanwhile:');
my $load = $bridge->pgbench(qw(--no-vacuum --client=2 --rate=500), "--time=$SECONDS_OF_LOAD");
show("\n  SELECT cdc_bridge.create_stream('shop', '%s');\n", $bridge->url);
$bridge->create_stream;

show('  %-10s %12s %16s %11s', 'state', 'rows copied', 'changes applied', 'lag');
for (1 .. $SECONDS_OF_LOAD)
{
	show_progress($bridge);
	sleep 1;
}
$load->finish or die "pgbench failed\n";

show("\n  SELECT cdc_bridge.wait_for_sync('shop');\n\nComparing both sides, value by value:");
$bridge->sync;
for my $table (map { "pgbench_$_" } qw(accounts branches history tellers))
{
	my ($difference) = $bridge->differences(only => [$table]);
	die "$difference\n" if $difference;
	show('  %-18s %8d rows, all equal', $table, $mysql->sql("SELECT count(*) FROM $table"));
}

if ($ENV{KEEP})
{
	show("\nThe servers stay up until you press Ctrl-C. From another terminal:");
	show('  psql -h %s -p %d -U %s src', $bridge->pg->host, $bridge->pg->port, scalar getpwuid $<);
	show('  mariadb -h 127.0.0.1 -P %d -u bridge -ps3cret shop', $mysql->port);
	pause() while 1;
}
show("\nRemoving the servers. \"make demo KEEP=1\" keeps them up.");
