# The initial copy of a million sysbench rows from MySQL with its key and index, beside pgloader.
use strict;
use warnings;

use PostgreSQL::Test::Utils qw(system_or_bail);

use Bench::FromMySQL qw(check_target mysql_server stream_from sysbench);
use Bench::Measure   qw(seconds_of);

return sub {
	my ($rig)  = @_;
	my $report = $rig->report;
	my $rows   = $rig->scaled(1_000_000);
	my $rate_of = sub { $rig->subscriber->sql('CHECKPOINT'); $rig->settle; $rows / seconds_of(@_) };

	for my $server ($rig->servers)
	{
		my $source = mysql_server($server);
		my $target = stream_from($rig, $source);
		sysbench($source, "--table-size=$rows", 'prepare');
		my $bridge = $rate_of->(sub { $target->create_stream->sync });
		check_target($target);
		$target->sql(q{SELECT cdc_bridge.drop_stream('s'); DROP SCHEMA shop CASCADE});
		$report->rate($server, 'cdc_bridge', $bridge, 'rows/s');

		# pgloader does not know MySQL 8's way of logging in.
		if ($source->is_mariadb)
		{
			my $pg     = $target->pg;
			my $into   = sprintf 'postgresql://%s@unix:%s:%d/src', scalar getpwuid $<, $pg->host, $pg->port;
			my $loader = $rate_of->(sub { system_or_bail('pgloader', '--root-dir', PostgreSQL::Test::Utils::tempdir(),
				$source->url, $into) });
			$target->value('SELECT count(*) FROM shop.sbtest1') == $rows or die "pgloader did not copy all rows\n";
			$target->sql('DROP SCHEMA shop CASCADE');
			$report->rate($server, 'pgloader', $loader, 'rows/s');
			$report->figure($server, 'against pgloader', $bridge / $loader, 'x', at_least => 2);
		}
		$source->crash;
	}
};
