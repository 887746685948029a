# The initial copy of a million rows, beside one LOAD DATA of a ready-made file.
use strict;
use warnings;

use Bench::Measure      qw(await seconds_of);
use Bench::Subscription qw(check_subscriber subscribe);
use Bench::Workloads    qw(fill_items items_table);

return sub {
	my ($rig) = @_;
	my ($source, $report) = ($rig->source, $rig->report);
	my $file = PostgreSQL::Test::Utils::tempdir() . '/items.tsv';
	items_table($source);
	my $rows = fill_items($source, $rig->scaled(1_000_000));
	$source->sql("VACUUM ANALYZE; COPY items TO '$file'");
	my $rate_of = sub { $rig->settle; $rows / seconds_of(@_) };

	subscribe($rig, copy_data => 1);
	my $subscriber = $rig->subscriber->session;
	my $builtin    = $rate_of->(
		sub {
			$subscriber->do('ALTER SUBSCRIPTION builtin ENABLE');
			await(0.005,
				sub { $subscriber->selectrow_array(q{SELECT srsubstate NOT IN ('i', 'd') FROM pg_subscription_rel}) });
		});
	check_subscriber($rig);
	$subscriber->do('DROP SUBSCRIPTION builtin');
	$report->rate('postgres', 'built-in subscription', $builtin, 'rows/s');

	for my $server ($rig->servers)
	{
		my $mysql = $rig->target($server)->mysql->use_database(undef);
		my $copy  = sub {
			my $target = $rig->target($server);
			my $rate   = $rate_of->(sub { $target->create_stream->sync });
			$target->call('drop_stream');
			$rig->check_equal($target);
			return ($rate, $target);
		};

		# LOAD DATA needs this setting, which MariaDB has by default, and the bridge then uses it too.
		$mysql->sql('SET GLOBAL local_infile = 0');
		my ($inserted, $target) = $copy->();
		$target->mysql->sql('SET GLOBAL local_infile = 1; CREATE TABLE loaded LIKE items');
		my $loader = $target->mysql->session(mariadb_local_infile => 1);
		my $loaded = $rate_of->(sub { $loader->do("LOAD DATA LOCAL INFILE '$file' INTO TABLE loaded") });
		my ($bridge) = $copy->();
		$mysql->sql('SET GLOBAL local_infile = DEFAULT');
		$rig->check_equal($target, targets => { items => 'loaded' });

		$report->rate($server, 'cdc_bridge',              $bridge,   'rows/s');
		$report->rate($server, 'cdc_bridge, INSERT only', $inserted, 'rows/s');
		$report->rate($server, 'LOAD DATA',               $loaded,   'rows/s');
		$report->figure($server, 'against LOAD DATA',              $bridge / $loaded,   'x', at_least => 1);
		$report->figure($server, 'against LOAD DATA, INSERT only', $inserted / $loaded, 'x', at_least => 1);
	}
};
