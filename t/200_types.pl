# Every type at its edges arrives equal through the copy and the stream, under odd settings, and is
# found again in a table without a key.
use strict;
use warnings;

use Test::More;

use CdcBridge::Fixture;

my $bridge = CdcBridge::Fixture->new(
	pg_conf => q{
bytea_output = 'escape'
DateStyle = 'SQL, DMY'
IntervalStyle = 'sql_standard'
extra_float_digits = -5
timezone = 'America/New_York'
quote_all_identifiers = on
});

# For each type, values as an SQL list.
my @edges = (
	[ boolean  => q{true, false} ],
	[ smallint => q{-32768, 32767, 0} ],
	[ integer  => q{-2147483648, 2147483647} ],
	[ bigint   => q{-9223372036854775808, 9223372036854775807, 9223372036854775806} ],
	[ oid      => q{0, 4294967295} ],
	[ real     => q{'3.4028235e38', '-3.4028235e38', '1e-45', '0.1', '16777215', '-0'} ],
	[ float8   => q{'1.7976931348623157e308', '5e-324', '0.1234567890123456', '1e23', '-0', '0.1'} ],
	[
		numeric => q{0, 1e-30, -1e34, 1.0/3, 10000, 0.00010, 1::numeric(200,100),
		             (repeat('9', 35) || '.' || repeat('9', 30))::numeric}
	],
	[ 'numeric(78,0)' => q{repeat('9', 78)::numeric, 0} ],
	[ 'numeric(4,4)'  => q{0.9999, -0.0001, 0} ],
	[ price           => q{999999.99, -0.01} ],
	[ money           => q{'92233720368547758.07', '-92233720368547758.08', '0.1'} ],
	[ 'char(5)'       => q{'a', '', ' é 😀', E'a\t'} ],
	[ 'varchar(5)'    => q{'a', 'A', 'a ', '', '😀😀😀😀😀'} ],
	[
		text => q{E'it''s \\\\ "😀"\n\t%_\032', 'NULL', '', ' ', repeat('long é', 50000),
		          (SELECT string_agg(md5(g::text), '') FROM generate_series(1, 500) g)}
	],
	[ bytea => q{'\x00275c0aff', '\x', '\x00', '\x20', decode(repeat('c327', 50000), 'hex')} ],
	[ date  => q{'0001-01-01', '1582-10-10', '1999-12-31', '2024-02-29', '9999-12-31'} ],
	[ time  => q{'00:00', '23:59:59.999999', '24:00', '01:02:03.04'} ],
	[
		timestamp => q{'0001-01-01', '1999-12-31 23:59:59.000001', '2024-03-10 02:30',
		               '9999-12-31 23:59:59.999999'}
	],
	[ timestamptz => q{'2024-11-03 05:30+00', '2024-11-03 06:30+00', '1800-01-01 00:00+00'} ],
	[ interval    => q{'-1 day +2 hours', '1 mon'} ],
	[ timetz      => q{'10:00+05:30'} ],
	[ uuid        => q{'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', gen_random_uuid()} ],
	[
		jsonb => q{'null', '"it''s"', '1', '{"k": [1, 2.5, "é\\\\\\"\n", true], "": {}}',
		           '[18446744073709551615, -9223372036854775808, 0.9999999999999999, 1e300, 1e-300]',
		           '0.9769773538223019', '{"": [1, {"it''s \\"é\\"": [0, -924.1673354946867]}]}'}
	],
	[ json            => q{'{"a": 1,  "a": 1e999}', '"\u0000"'} ],
	[ size            => q{'s', 'S'} ],
	[ inet            => q{'10.1.2.3/8', '::1'} ],
	[ tstzrange       => q{'[2024-01-01 00:00+00,infinity)'} ],
	[ pair            => q{'(s,"2024-01-01 00:00+00",{1},)', '(,,,)'} ],
	[ 'text[]'        => q{ARRAY[NULL, 'NULL', 'a,"b', '', E'\\\\\n'], '{}', '{{a,b},{c,d}}'} ],
	[ 'bool[]'        => q{'{t,f,NULL}'} ],
	[ 'real[]'        => q{'{0.1,3.4028235e38,NaN,-Infinity,-0}'} ],
	[ 'numeric[]'     => q{'{1.50,NaN,-3}'} ],
	[ 'price[]'       => q{'{1.25}'} ],
	[ 'timestamptz[]' => q{'{"2024-01-01 00:00+00",infinity}'} ],
	[ 'date[]'        => q{'{2024-02-03,"0044-03-15 BC"}'} ],
	[ 'bytea[]'       => q{ARRAY['\x00ff'::bytea]} ],
	[ 'jsonb[]'       => q{ARRAY['{"a": 1}'::jsonb, '"x"', NULL]} ],
	[ 'pair[]'        => q{ARRAY['(S,"2024-01-01 00:00+00","{1,2}",0.5)'::pair, NULL]} ],
	[
		'float8[]' => q{ARRAY(SELECT random() * 10 ^ (g % 30 - 20) FROM generate_series(1, 3000) g),
		                '{-119.68714453651353,0.9769773538223019,3.9185385837689164e+261}'}
	]);

$bridge->sql(
	q{CREATE TYPE size AS ENUM ('s', 'S');
	  CREATE DOMAIN price AS numeric(8,2);
	  CREATE TYPE pair AS (size size, at timestamptz, list int[], p price)});

my ($create, $insert, $delete, $pad);
for my $edge (@edges)
{
	my ($type, $values) = @{$edge};
	my $table = 'of_' . $type =~ s/\[\]/s/r =~ s/\W+/_/gr;
	$create .= "CREATE TABLE $table (v $type); ALTER TABLE $table REPLICA IDENTITY FULL;\n";

	# Splits the list at the commas outside quotes and brackets.
	my @values = $values =~ /\G\s*((?:'(?:[^']|'')*'|(\((?:[^()]|(?2))*\))|\[[^]]*\]|[^,])+),?/g;
	$insert .= "INSERT INTO $table VALUES (($_)::$type);\n"
	  for 'NULL', @values[ grep { $_ % 2 == 0 } 0 .. $#values ];
	$pad .= "CREATE TABLE padded_$table AS SELECT v, repeat('x', 300) FROM $table, generate_series(1, 450)
	           WHERE length(v::text) < 9999 IS NOT FALSE;\n";
	$delete .= "DELETE FROM $table WHERE ctid IN (SELECT ctid FROM $table ORDER BY ctid LIMIT
	              (SELECT count(*) / 2 FROM $table));\n";
}
$bridge->sql("$create SELECT setseed(0.25); $insert");
$bridge->create_stream;
$bridge->is_equal('every value is copied');

$bridge->sql("SELECT setseed(0.5); $insert");
$bridge->is_equal('every value is streamed');

$bridge->mysql->sql('SET GLOBAL local_infile = 1');
$bridge->call('stop_stream');
$bridge->call('start_stream');
my $before = $bridge->mysql->counter('Com_load');
$bridge->sql($pad);
$bridge->is_equal('every value arrives among enough rows for LOAD DATA');
cmp_ok($bridge->mysql->counter('Com_load') - $before, '>', 25, 'and most went that way');

$bridge->sql($delete);
$bridge->is_equal('every copied row is found by its streamed value');

$bridge->sql(
	q{CREATE FUNCTION size_json(size) RETURNS json LANGUAGE plpgsql
	    AS $$ BEGIN RAISE 'the cast ran'; END $$;
	  CREATE CAST (size AS json) WITH FUNCTION size_json;
	  TRUNCATE of_pairs;
	  INSERT INTO of_pairs VALUES (ARRAY['(S,,,)'::pair])});
$bridge->sync;
is($bridge->mysql->sql(q{SELECT JSON_UNQUOTE(JSON_EXTRACT(v, '$[0].size')) FROM of_pairs}),
	'S', "a user's cast to json is not called");

done_testing();
