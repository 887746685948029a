# A backlog of 50,000 sysbench write-only transactions on four tables of 100,000 rows.
use strict;
use warnings;

use PostgreSQL::Test::Utils qw(system_or_bail);

use Bench::Backlog qw(drain_backlog);

return sub {
	my ($rig)    = @_;
	my $pg       = $rig->source->pg;
	my $events   = $rig->scaled(50_000);
	my @sysbench = (
		qw(sysbench oltp_write_only --db-driver=pgsql --pgsql-db=src --tables=4 --time=0 --rand-seed=1),
		'--pgsql-host=' . $pg->host, '--pgsql-port=' . $pg->port, '--pgsql-user=' . getpwuid $<,
		'--table-size=' . $rig->scaled(100_000), "--events=$events");
	system_or_bail(@sysbench, 'prepare');
	drain_backlog($rig, sub { system_or_bail(@sysbench, 'run') });
};
