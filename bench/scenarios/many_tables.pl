# Streams of 200 and of 2,000 tables: their costs must grow no faster than the number of tables.
use strict;
use warnings;

use Bench::Measure   qw(idle_cpu_percent seconds_of);
use Bench::Workloads qw(numbered_tables);

my @STEPS = ('first start', 'restart', 'ten schema changes');

my $seconds_of_steps = sub {
	my ($target) = @_;
	my %seconds;
	$seconds{'first start'} = seconds_of(sub { $target->create_stream->sync });
	$target->call('stop_stream');
	$seconds{restart} = seconds_of(sub { $target->call('start_stream'); $target->sync });
	$seconds{'ten schema changes'} = seconds_of(
		sub {
			for my $change (('ADD extra int', 'DROP extra') x 5)
			{
				$target->sql("SET synchronous_commit = on; ALTER TABLE t1 $change");
				$target->sync;
			}
		});
	return \%seconds;
};

return sub {
	my ($rig) = @_;
	my $report = $rig->report;
	my %runs;

	for my $tables (map { $_ * $rig->scaled(200) } 1, 10)
	{
		$rig->clear;
		numbered_tables($rig->source, $tables);
		for my $server ($rig->servers)
		{
			my $target  = $rig->target($server);
			my $seconds = $seconds_of_steps->($target);
			push @{ $runs{$server} }, $seconds;
			$report->figure($server, "$tables tables, $_", $seconds->{$_}, 's') for @STEPS;
			$report->figure($server, "$tables tables, idle", idle_cpu_percent($target, $rig->scaled(5)),
				'% of a core', at_most => 1);
			$rig->check_equal($target);
			$target->call('drop_stream');
		}
	}
	for my $server ($rig->servers)
	{
		my ($few, $many) = @{ $runs{$server} };
		$report->figure($server, "growth of $_", $many->{$_} / $few->{$_}, 'x', at_most => 10) for @STEPS;
	}
};
