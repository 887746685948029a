package CdcBridge::Random::Values;

=head1 NAME

CdcBridge::Random::Values - random column types, and SQL for values that the target can hold

=cut

use strict;
use warnings;

use Exporter qw(import);

our @EXPORT_OK = qw(any_key_type any_type chance pick type_definitions value_of);

# By the name that format_type gives: a value made from the number #, then some values at the edges.
my %KEY_TYPE = (
	'integer'  => [ '#',                    -2_147_483_648, 2_147_483_647 ],
	'bigint'   => [ '# * 1000000007::int8', qw(-9223372036854775808 9223372036854775807) ],
	'text'     => [ q{(ARRAY['k', 'K', 'ķ'])[# % 3 + 1] || # / 6 || repeat(' ', # % 2)},
		q{}, q{ }, 'NULL', q{'); --}, "\\ \"😀\"\n\t%_" ],
	'character varying(12)' => [ q{'é' || #}, q{}, 'a', 'a ', 'A', '😀' x 12 ],
	'uuid'         => [q{md5(#::text)}],
	'bytea'        => [ 'int4send(#)', q{}, '\x00', '\x0000', '\x275c0aff' ],
	'date'         => [ q{date '2024-02-01' + #}, '1000-01-01', '1582-10-10', '9999-12-31' ],
	'numeric(8,2)' => [ '# / 4.0', '-999999.99', '0.01' ],
	'timestamp with time zone' =>
	  [ q{timestamptz '2024-11-03 05:00+00' + # * interval '61.000001s'}, '1960-01-01 00:00+00' ]);

my %TYPE = (
	%KEY_TYPE,
	'boolean'          => ['# % 2 = 0'],
	'smallint'         => [ '# % 30000', -32_768 ],
	'real'             => [ '# / 7.0', qw(3.4028235e38 16777215 1.1754944e-38) ],
	'double precision' => [ '# / 7.0::float8', qw(1.7976931348623157e308 -2.2250738585072014e-308) ],
	'numeric'          => [ '# / 3.0', qw(-1e34 1e-30 1.500) ],
	'numeric(78,0)'    => [ '#', '9' x 78 ],
	'money'            => [ '# / 100.0', '-92233720368547758.08' ],
	'character(5)'     => [ '(# % 1000)::text', q{}, ' a' ],
	'interval'         => [ q{# * interval '1 day -7 minutes'}, '1 mon', '-1 year +2 hours' ],
	'inet'             => [ q{inet '10.0.0.0' + #}, '::1', '10.1.2.3/8' ],
	'json'             => [ 'json_build_array(#)', '{"a":  1, "a": 2}' ],
	'jsonb'            => [ q{jsonb_build_object('n', #, 'é', ARRAY[# / 4.0])}, 'null', '"\\\\ \\""' ],
	'integer[]'        => [ 'ARRAY[#, NULL]', '{}', '{{1,2},{3,4}}' ],
	'text[]'           => [ q{ARRAY[#::text, 'a,"b']}, '{NULL,"NULL",""}' ],
	'mood'             => ['(enum_range(NULL::mood))[# % 3 + 1]'],
	'price'            => ['# % 1000 / 8.0'],
	'long_text'        => [ 'repeat(md5(#::text), 100 + # % 50)', 'short' ],
	'long_bytes'       => ['decode(repeat(md5(#::text), 200), \'hex\')'],
	'time without time zone' => [ q{time '12:00' + # * interval '1.5s'}, '00:00', '23:59:59.999999' ],
	'timestamp without time zone' =>
	  [ q{timestamp '2024-03-10 02:30' + # * interval '1h'}, '9999-12-31 23:59:59.999999' ]);

sub type_definitions
{
	return q{CREATE TYPE mood AS ENUM ('sad', 'Sad', 'glad'); CREATE DOMAIN price AS numeric(8,2);
	         CREATE DOMAIN long_text AS text; CREATE DOMAIN long_bytes AS bytea};
}

sub pick
{
	my @choices = @_;
	return $choices[ rand @choices ];
}

sub chance
{
	my ($probability) = @_;
	return rand() < $probability;
}

sub any_key_type
{
	return pick(sort keys %KEY_TYPE);
}

# The long types, which are stored out of line, come up more often than the others.
sub any_type
{
	return chance(0.2) ? pick(qw(long_text long_bytes)) : pick(sort keys %TYPE);
}

# Mostly the value that belongs to a number, which is SQL for an integer that is not negative.
sub value_of
{
	my ($type, $number) = @_;
	my ($formula, @edges) = @{ $TYPE{$type} };
	my $value =
	  @edges && chance(0.15) ? q{'} . pick(@edges) =~ s/'/''/gr . q{'} : $formula =~ s/#/($number)/gr;
	return "($value)::$type";
}

1;
