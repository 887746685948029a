package Bench::Chart;

=head1 NAME

Bench::Chart - draws rates as an SVG bar chart, with a panel and a scale for each scenario

=cut

use strict;
use warnings;

use Exporter   qw(import);
use List::Util qw(max uniq);

our @EXPORT_OK = qw(chart);

my ($PANEL_WIDTH, $LABEL_WIDTH, $BAR_WIDTH, $LINE, $MARGIN) = (480, 190, 160, 17, 16);
my %COLOUR = (cdc_bridge => '#1f6fb2', 'built-in subscription' => '#d98324');

sub _text
{
	my ($x, $y, $text, $attributes) = @_;
	return sprintf '<text x="%d" y="%d" %s>%s</text>', $x, $y, $attributes // q{},
	  $text =~ s/([&<>])/'&#' . ord($1) . q{;}/ger;
}

sub _panel
{
	my ($x, $y, @rates) = @_;
	my $highest = max map { $_->{value} } @rates;
	my @shapes  = _text($x, $y, $rates[0]{scenario}, 'font-weight="bold"');
	for my $rate (@rates)
	{
		my $width = max(1, $BAR_WIDTH * $rate->{value} / $highest);
		$y += $LINE;
		push @shapes, _text($x, $y, "$rate->{server}: $rate->{name}"),
		  sprintf('<rect x="%d" y="%d" width="%.1f" height="12" fill="%s"/>',
			$x + $LABEL_WIDTH, $y - 10, $width, $COLOUR{ $rate->{name} =~ s/,.*//r } // '#a8adb3'),
		  _text($x + $LABEL_WIDTH + $width + 5, $y, $rate->{text});
	}
	return @shapes;
}

sub chart
{
	my ($description, @rates) = @_;
	my @bottoms = ($MARGIN + 3 * $LINE) x 2;
	my @shapes  = _text($MARGIN, $MARGIN + $LINE / 2, "$description. Longer is faster.");

	for my $scenario (uniq map { $_->{scenario} } @rates)
	{
		my @bars   = grep { $_->{scenario} eq $scenario } @rates;
		my $column = $bottoms[1] < $bottoms[0] ? 1 : 0;
		push @shapes, _panel($MARGIN + $column * $PANEL_WIDTH, $bottoms[$column], @bars);
		$bottoms[$column] += (@bars + 2) * $LINE;
	}
	return join "\n",
	  sprintf(
		'<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="12">',
		2 * $PANEL_WIDTH + $MARGIN, max(@bottoms) - $LINE),
	  '<rect width="100%" height="100%" fill="white"/>', @shapes, "</svg>\n";
}

1;
