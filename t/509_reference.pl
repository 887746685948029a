# docs/reference.md describes the objects that exist, and each object has a comment.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use Test::More;

use CdcBridge::Fixture;

my $bridge  = CdcBridge::Fixture->new(mysql => 0);
my %section = slurp_file('docs/reference.md') =~ /^\#\# ([^\n]+)\n(.*?)(?=^\#\# |\z)/msg;

sub column
{
	my ($sql) = @_;
	return [ sort @{ $bridge->session->selectcol_arrayref($sql) } ];
}

my $members = q{
	SELECT classid, objid, obj_description(objid, classid::regclass::text) AS comment
	FROM pg_depend JOIN pg_extension e ON e.oid = refobjid AND extname = 'cdc_bridge'
	WHERE deptype = 'e' AND classid <> 'pg_type'::regclass};
is_deeply(
	column("SELECT pg_describe_object(classid, objid, 0) FROM ($members) m WHERE comment IS NULL"),
	[], 'every object has a comment');

is_deeply(
	[ sort map { s/\s+/ /gr } $section{Functions} =~ /^```\n(\w+\(.*?\))[^()]*?\n```/msg ],
	column(
		qq{SELECT DISTINCT format('%s(%s)', proname, regexp_replace(regexp_replace(
		     pg_get_function_arguments(oid), '(::| )(text|jsonb|boolean|interval|pg_lsn|integer|bigint)(\\[])?', '', 'g'),
		     'DEFAULT', '=', 'g'))
		   FROM ($members) m JOIN pg_proc ON oid = objid WHERE comment !~ '^Internal'}),
	'the functions, with their arguments and defaults');

my %relation = $section{Views} =~ /^\#\#\# (\w+)\n(.*?)(?=^\#\#\# |\z)/msg;
my %columns  = map { $_->{relname} => $_->{columns} } $bridge->rows(
	qq{SELECT relname, array_agg(attname::text) AS columns
	   FROM ($members) m JOIN pg_class ON oid = objid JOIN pg_attribute ON attrelid = objid
	   WHERE attnum > 0 AND comment !~ '^Internal' GROUP BY 1});
is_deeply(
	[ sort keys %relation, $section{'Other relations'} =~ /`(\w+)`/g ],
	[ sort keys %columns ],
	'the views and tables');
is_deeply(
	[ sort map { /`(\w+)`/g } $relation{$_} =~ /^\|([^|]+)/mg ],
	[ sort @{ $columns{$_} } ],
	"the columns of $_") for sort keys %relation;

my ($common, $from_mysql) = split /^\#\#\# /m, $section{Options};
for my $direction (qw(to_mysql from_mysql))
{
	my $text    = $direction eq 'to_mysql' ? $common : $common . $from_mysql;
	my %default = $text =~ /^\| `(\w+)` \| `?([^|`]+)`? \|/mg;
	$default{max_retained_wal} &&= '1MB';
	delete @default{ map { /`(\w+)`/g } $text =~ /^It lacks (.*)/m };
	is_deeply(
		\%default,
		{
			map { @{$_}{qw(name default_value)} }
			  $bridge->rows(q{SELECT * FROM cdc_bridge.describe_options('{}', 0, $1)}, $direction)
		},
		"the options of $direction, with their defaults");
}

done_testing();
