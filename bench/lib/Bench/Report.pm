package Bench::Report;

=head1 NAME

Bench::Report - shows figures as they come, judges them by their goals, and saves table and chart

=cut

use strict;
use warnings;

use File::Path              qw(make_path);
use PostgreSQL::Test::Utils qw(append_to_file);

use Bench::Chart       qw(chart);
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

# A goal is at_least or at_most, and a bound.
sub figure
{
	my ($self, $server, $name, $value, $unit, @goal) = @_;
	my $figure = {
		scenario => $self->{scenario},
		server   => $server,
		name     => $name,
		value    => $value,
		text     => _number($value) . " $unit",
		verdict  => _verdict($value, @goal)
	};
	push @{ $self->{figures} }, $figure;
	show('  %-9s %-36s %20s  %s', @{$figure}{qw(server name text verdict)});
	return $figure;
}

# A figure that also gets a bar in the chart.
sub rate
{
	my ($self, @figure) = @_;
	return push @{ $self->{rates} }, $self->figure(@figure);
}

sub save
{
	my ($self, $description) = @_;
	my @rows = map { join ' | ', q{}, @{$_}{qw(scenario server name text verdict)}, q{} } @{ $self->{figures} };
	my %file = (
		'results/bench.svg' => chart($description, @{ $self->{rates} // [] }),
		'results/bench.md'  => join "\n",
		"$description.\n", '| scenario | target | figure | value | goal |', '|---|---|---|--:|---|',
		(map { s/^ | $//gr } @rows), q{});

	make_path('results');
	unlink keys %file;
	append_to_file($_, $file{$_}) for keys %file;
	return;
}

1;
