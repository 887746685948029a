# For each pairing of a type and a user's column: what fits arrives, and what does not becomes the
# nearest value or NULL on request, and is recorded.
use strict;
use warnings;

use Test::More;

use CdcBridge::Fixture;

my $bridge = CdcBridge::Fixture->new;
my $mysql  = $bridge->mysql;
my $UUID   = 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11';

# Source type, target type, then values: "a = b" fits and reads as b, "a ~ b" has b nearest to it.
my @pairings = (
	[ bigint  => 'TINYINT', '127 = 127', '-128 = -128', '128 ~ 127', '-129 ~ -128' ],
	[ int     => 'MEDIUMINT UNSIGNED', '16777215 = 16777215', '-1 ~ 0' ],
	[ int     => 'YEAR',               '1901 = 1901', '24 ~ 1901', '2156 ~ 2155' ],
	[ int     => 'BIT(3)',             '7 = 7', '8 ~ 7' ],
	[ int     => 'DECIMAL(4,2)',       '99 = 99.00', '100 ~ 99.99' ],
	[ int     => 'VARCHAR(2)',         '-1 = -1', '123 ~ 12' ],
	[ bigint  => 'DOUBLE', '123456789012 = 123456789012', '9007199254740993 ~ 9.007199254740992e15' ],
	[ boolean => 'BIT(1)', 'true = 1', 'false = 0' ],
	[
		numeric => 'BIGINT UNSIGNED',
		'18446744073709551615.0 = 18446744073709551615', '1e30 ~ 18446744073709551615',
		'2.5 ~ 3', '-0.4 ~ 0', '-1 ~ 0', 'NaN ~ NULL'
	],
	[
		numeric => 'DECIMAL(4,2)',
		'1.500 = 1.50', '1.005 ~ 1.01', '-9.995 ~ -10.00', '0.005 ~ 0.01', '-0.0004 ~ 0.00',
		'99.995 ~ 99.99', '-Infinity ~ -99.99', '1e500 ~ 99.99', 'NaN ~ NULL'
	],
	[ numeric => 'DECIMAL(2,2) UNSIGNED', '0 = 0.00', '1 ~ 0.99', '-0.5 ~ 0.00' ],
	[ numeric => 'DOUBLE', '0.1 = 0.1', '0.10000000000000000001 ~ 0.1', '1e-400 ~ 0' ],
	[ numeric => 'FLOAT',  '0.1 = 0.1', '0.100000001 ~ 0.1' ],
	[ float8  => 'FLOAT',  '0.5 = 0.5', '0.1 ~ 0.1', '1e39 ~ 3.40282e38' ],
	[ float8  => 'DOUBLE', 'NaN ~ NULL', '-Infinity ~ -1.7976931348623157e308' ],
	[ float8  => 'INT',    '3 = 3', '-2.5 ~ -3', '1e300 ~ 2147483647' ],
	[ real    => 'DECIMAL(3,1)', '0.1 = 0.1', '0.25 ~ 0.3' ],
	[ text    => 'VARCHAR(2)', '😀😀 = 😀😀', '😀😀😀 ~ 😀😀', 'ab  ~ ab' ],
	[ text    => 'CHAR(3)', ' a =  a', 'a  ~ a' ],
	[ text    => 'TINYTEXT', join(' = ', ('é' x 127) x 2), 'é' x 128 . ' ~ ' . 'é' x 127 ],
	[ text    => 'VARCHAR(3) CHARACTER SET latin1',  'é€ = é€', 'aжb ~ a?b' ],
	[ text    => 'VARCHAR(3) CHARACTER SET utf8mb3', 'ж = ж', 'a😀 ~ a?' ],
	[ text    => 'VARCHAR(3) CHARACTER SET ascii',   'a = a', 'é ~ ?' ],
	[ text    => q{ENUM('red','it''s')}, 'red = red', q{it's = it's}, 'RED ~ NULL', '1 ~ NULL' ],
	[ text    => 'VARBINARY(2)', 'é = C3A9', 'abc ~ 6162' ],
	[ bytea   => 'BINARY(2)', '\x0100 = 0100', '\x01 ~ 0100', '\x010203 ~ 0102' ],
	[ uuid    => 'BINARY(16)', "$UUID = " . uc $UUID =~ s/-//gr ],
	[ date    => 'DATE', '0044-03-15 BC ~ 0001-01-01', '10000-01-01 ~ 9999-12-31' ],
	[ date    => 'DATETIME', '2024-02-03 = 2024-02-03 00:00:00', 'infinity ~ 9999-12-31 23:59:59' ],
	[ time    => 'TIME(1)', '24:00 = 24:00:00.0', '01:02:03.45 ~ 01:02:03.5' ],
	[ timestamp => 'DATE', '1999-02-03 = 1999-02-03', '1999-02-03 23:00 ~ 1999-02-03' ],
	[
		timestamp => 'DATETIME',
		'1999-12-31 23:59:59.5 ~ 2000-01-01 00:00:00', '1960-01-01 00:00:00.4 ~ 1960-01-01 00:00:00',
		'9999-12-31 23:59:59.9 ~ 9999-12-31 23:59:59'
	],
	[
		timestamptz => 'TIMESTAMP NULL',
		'2038-01-19 04:14:07+01 = 2038-01-19 03:14:07', '2038-01-19 03:14:08+00 ~ 2038-01-19 03:14:07',
		'1970-01-01 00:00+00 ~ 1970-01-01 00:00:01'
	],
	[ json => 'JSON', '["\ud800"] ~ NULL', '[' x 101 . ']' x 101 . ' ~ NULL' ],
	[ jsonb => 'JSON', join ' = ', ('[' x 31 . ']' x 31) x 2 ]);
push @pairings,
  $mysql->is_mariadb
  ? (
	[ uuid => 'UUID', "$UUID = $UUID", '11111111-1111-8011-8011-111111111111 ~ NULL' ],
	[ jsonb => 'JSON', '0.10000000000000000001 = 0.10000000000000000001', '[' x 32 . ']' x 32 . ' ~ NULL' ])
  : (
	[ json => 'JSON', '{"a":{"a":1e2}} = {"a": {"a": 100.0}}', '{"a":1,"\u0061":2} ~ {"a": 2}' ],
	[
		jsonb => 'JSON',
		'1e23 = 1e23', '0.9999999999999999 = 0.9999999999999999', '9.999999999999999e22 ~ 1e23',
		'0.10000000000000000001 ~ 0.1', '1e400 ~ 1.7976931348623157e308', '1e-400 ~ 0.0'
	]);

sub values_of
{
	my ($pairing) = @_;
	return map { [/\A(.*) ([=~]) (.*)\z/] } @{$pairing}[ 2 .. $#{$pairing} ];
}

# One row for each value; the rows from $first on.
sub inserts
{
	my ($first) = @_;
	my $sql = q{};
	for my $i (0 .. $#pairings)
	{
		my $id = $first;
		$sql .= sprintf "INSERT INTO t$i VALUES (%d, \$\$%s\$\$);\n", $id++, $_->[0]
		  for values_of($pairings[$i]);
	}
	return $sql;
}

for my $policy (qw(nearest null))
{
	$bridge->reset;
	$bridge->sql(join q{}, map { "CREATE TABLE t$_ (id int PRIMARY KEY, v $pairings[$_][0]);" } 0 .. $#pairings);
	$mysql->sql(
		join ';',
		map { "CREATE TABLE t$_ (id int PRIMARY KEY, v $pairings[$_][1]) CHARACTER SET utf8mb4" } 0 .. $#pairings);
	$bridge->sql(inserts(1));
	$bridge->create_stream(options => { unfit_values => $policy })->sync;
	$bridge->sql(inserts(101));
	$bridge->sync;

	my @expected_records;
	for my $i (0 .. $#pairings)
	{
		my ($source, $target) = @{ $pairings[$i] };
		my @values = values_of($pairings[$i]);
		my @stored = map { $_->[1] eq '~' && $policy eq 'null' ? 'NULL' : $_->[2] } @values;
		my $read   = $target =~ /BINARY/ ? 'HEX(v)' : $target =~ /BIT/ ? 'v + 0' : 'CONCAT(v)';
		is( $mysql->sql("SELECT $read FROM t$i ORDER BY id"),
			join("\n", @stored, @stored),
			"$policy: $source into $target");

		for my $n (grep { $values[$_][1] eq '~' } 0 .. $#values)
		{
			my $action = $stored[$n] eq 'NULL' ? 'null' : 'nearest';
			push @expected_records, map { "public.t$i " . ($n + $_) . " $action" } 1, 101;
		}
	}

	$bridge->wait_until('SELECT count(*) >= $1 FROM cdc_bridge.rejected_rows', scalar @expected_records);
	my $records = $bridge->sql(
		q{SELECT concat_ws(' ', table_name, row_data ->> 'id', action) FROM cdc_bridge.rejected_rows});
	is_deeply([ sort split /\n/, $records ], [ sort @expected_records ],
		"$policy: each changed row is recorded once, and no other");
}

is( $bridge->value(
		q{SELECT row_data ->> 'v' FROM cdc_bridge.rejected_rows
		  WHERE table_name = 'public.t0' AND row_data ->> 'id' = '103'}),
	'128', 'the record has the value as it is at the source');

done_testing();
