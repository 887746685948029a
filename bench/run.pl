# The benchmark, run by "make bench".  It writes results/bench.md and results/bench.svg.
#
#   ONLY=tpcb,copy     these files of bench/scenarios instead of all
#   SERVERS=mysql      mysql, mariadb or both
#   SCALE=0.1          multiplies every size and duration
#   ROUNDS=3           runs each scenario so many times, and reports medians and ranges
#
# A scenario's file returns a function, which gets a Bench::Rig with empty databases.
use strict;
use warnings;

use File::Basename qw(basename);

use CdcBridge::Console qw(show);
use Bench::Report;
use Bench::Rig;

sub words
{
	my ($list) = @_;
	return lc($list // q{}) =~ /[^\s,]+/g;
}

my @known = map { basename($_, '.pl') } glob 'bench/scenarios/*.pl';
my @names = words($ENV{ONLY});
for my $name (@names)
{
	grep { $_ eq $name } @known or die "there is no scenario \"$name\"; there are: @known\n";
}
my $scale = $ENV{SCALE} || 1;
die "SCALE must be a number above 0\n" if $scale !~ /^\d*[.]?\d+$/ || $scale == 0;
my $rounds = $ENV{ROUNDS} || 1;
die "ROUNDS must be a whole number above 0\n" if $rounds !~ /^[1-9]\d*$/;

my $report = Bench::Report->new;
my $rig    = Bench::Rig->new($report, $scale, words($ENV{SERVERS}));
for my $name (@names ? @names : @known)
{
	my $scenario = do "./bench/scenarios/$name.pl" or die "$name: $@\n";
	for (1 .. $rounds)
	{
		$report->begin($name);
		$scenario->($rig);
		$rig->clear;
	}
	$report->save($rig->description);
}
show("\nWritten to results/bench.md and results/bench.svg.");
