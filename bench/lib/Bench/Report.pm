package Bench::Report;

=head1 NAME

Bench::Report - shows figures as they come, judges them by their goals, and saves table and chart

=cut

use strict;
use warnings;

use File::Path              qw(make_path);
use List::Util              qw(max min);
use PostgreSQL::Test::Utils qw(append_to_file);

use Bench::Chart       qw(chart);
use Bench::Measure     qw(percentile);
use CdcBridge::Console qw(show);

sub new
{
	my ($class) = @_;
	return bless { figures => [] }, $class;
}

sub begin
{
	my ($self, $scenario) = @_;
	$self->{scenario} = $scenario;
	return show("\n%s (at %d s)", $scenario, time - $^T);
}

sub _number
{
	my ($value) = @_;
	return sprintf '%.2f', $value if $value < 100;
	return sprintf('%.0f', $value) =~ s/\B(?=(?:\d{3})+$)/,/gr;
}

sub _verdict
{
	my ($value, $relation, $bound) = @_;
	return q{} if !$relation;
	my $met = $relation eq 'at_least' ? $value >= $bound : $value <= $bound;
	return sprintf '%s %s: %s', $relation =~ tr/_/ /r, _number($bound), $met ? 'met' : 'MISSED';
}

# A goal is at_least or at_most, and a bound.  A figure that comes again is a further round of it.
sub figure
{
	my ($self, $server, $name, $value, $unit, @goal) = @_;
	my %key = (scenario => $self->{scenario}, server => $server, name => $name);
	my $figure = $self->{by_key}{ join "\n", @key{qw(scenario server name)} } //= { %key, unit => $unit };

	push @{ $self->{figures} },  $figure if !$figure->{values};
	push @{ $figure->{values} }, $value;
	push @{ $figure->{goals} },  \@goal;
	show('  %-9s %-36s %20s  %s', $server, $name, _number($value) . " $unit", _verdict($value, @goal));
	return $figure;
}

# A figure that also gets a bar in the chart.
sub rate
{
	my ($self, @figure) = @_;
	return $self->figure(@figure)->{is_rate} = 1;
}

sub _over_all_rounds
{
	my ($figure) = @_;
	my @values   = @{ $figure->{values} };
	my $median   = percentile(50, @values);
	my $relation = $figure->{goals}[0][0];
	my @goal     = $relation ? ($relation, percentile(50, map { $_->[1] } @{ $figure->{goals} })) : ();
	return {
		%{$figure},
		value   => $median,
		text    => _number($median) . " $figure->{unit}",
		range   => @values > 1 ? _number(min @values) . ' to ' . _number(max @values) : q{},
		verdict => _verdict($median, @goal)
	};
}

sub save
{
	my ($self, $description) = @_;
	my @figures = map { _over_all_rounds($_) } @{ $self->{figures} };
	my @rows    = map { join ' | ', q{}, @{$_}{qw(scenario server name text range verdict)}, q{} } @figures;
	my %file    = (
		'results/bench.svg' => chart($description, grep { $_->{is_rate} } @figures),
		'results/bench.md'  => join "\n",
		"$description.\n", '| scenario | target | figure | median | range | goal |', '|---|---|---|--:|--:|---|',
		(map { s/^ | $//gr } @rows), q{});

	make_path('results');
	unlink keys %file;
	append_to_file($_, $file{$_}) for keys %file;
	return;
}

1;
