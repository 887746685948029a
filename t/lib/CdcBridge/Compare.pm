package CdcBridge::Compare;

=head1 NAME

CdcBridge::Compare - compares source and target value by value, without the extension's help

=head1 SYNOPSIS

  my @differences = differences($pg_session, $mysql_session, %options);

Returns one line for each table whose rows, taken as a multiset, differ. Tables are named as
C<orders> or C<sales.orders>, without quotes. Options:

  only     => ['orders']                              these tables instead of all
  except   => ['log']
  targets  => { orders => 'purchase' }                where a table has another name
  columns  => { orders => { a => 'b', c => undef } }  a is called b; c is not there
  where    => { orders => 'id > 5' }                  the source rows that are expected
  readings => { bit => [ '@::text', 'BIN(@)' ] }      how each server selects a type's values
  checksum => 1                                       for millions of rows: each server sums
                                                      its rows' hashes, and equal sums suffice

=cut

use strict;
use warnings;

use Carp qw(croak);
use Cpanel::JSON::XS;
use Exporter qw(import);
use Math::BigFloat;

our @EXPORT_OK = qw(differences);

my $DEFAULT_OUTPUT = q{
	SET timezone = 'UTC'; SET DateStyle = 'ISO, MDY'; SET IntervalStyle = 'postgres';
	SET extra_float_digits = 1; SET bytea_output = 'hex'; SET statement_timeout = 0};

my $TABLES = q{
	SELECT c.oid,
	       concat(nullif(nspname, 'public') || '.', relname) AS name,
	       concat(nullif(nspname, 'public') || '_', relname) AS target,
	       format('%s %I.%I', CASE relkind WHEN 'r' THEN 'ONLY' END, nspname, relname) AS source
	FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
	WHERE relkind IN ('r', 'p') AND NOT relispartition AND relpersistence = 'p'
	  AND nspname NOT IN ('pg_catalog', 'information_schema', 'cdc_bridge')
	ORDER BY name};

my $COLUMNS = q{
	WITH RECURSIVE c AS (
	  SELECT attnum, attname, atttypid AS type FROM pg_attribute
	  WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped
	  UNION ALL
	  SELECT attnum, attname, typbasetype FROM c JOIN pg_type t ON t.oid = type AND typtype = 'd')
	SELECT attname AS name, quote_ident(attname) AS source,
	       CASE typcategory WHEN 'A' THEN 'array' ELSE typname::text END AS type
	FROM c JOIN pg_type t ON t.oid = type AND typtype <> 'd' ORDER BY attnum};

my $JSON = Cpanel::JSON::XS->new->utf8->canonical->allow_nonref->allow_bignum;

sub _without_padding
{
	my ($text) = @_;
	return $text =~ /[.]/ ? $text =~ s/[.]?0*$//r : $text;
}

sub _double
{
	my ($text) = @_;
	return $text == 0 ? 0 : sprintf '%.17g', $text;
}

sub _json
{
	my ($text) = @_;
	return $JSON->encode($JSON->decode($text));
}

# For each type: how PostgreSQL selects a value @, how MySQL does, and what evens out their texts.
my $AS_TEXT = q{CASE WHEN num_nulls(@) = 0 THEN format('%s', @) END};
my $AS_CHAR = q{CONVERT(@ USING utf8mb4)};
my %READING = (
	other       => [ $AS_TEXT,                  $AS_CHAR ],
	bpchar      => [ '@::text',                 "RTRIM($AS_CHAR)" ],
	bool        => [ '@::int::text',            $AS_CHAR ],
	bytea       => [ q{encode(@, 'hex')},       'LOWER(HEX(@))' ],
	numeric     => [ '@::text',                 $AS_CHAR, \&_without_padding ],
	money       => [ '@::numeric::text',        $AS_CHAR, \&_without_padding ],
	time        => [ '@::text',                 $AS_CHAR, \&_without_padding ],
	timestamp   => [ '@::text',                 $AS_CHAR, \&_without_padding ],
	timestamptz => [ '@::timestamp::text',      $AS_CHAR, \&_without_padding ],
	float4      => [ '@::float8::text',         'CONCAT(CAST(@ AS DOUBLE))', \&_double ],
	float8      => [ '@::text',                 $AS_CHAR, \&_double ],
	jsonb       => [ '@::text',                 $AS_CHAR, \&_json ],
	array       => [ 'to_jsonb(@)::text',       $AS_CHAR, \&_json ],
);

sub _backquoted
{
	my ($name) = @_;
	utf8::decode($name);
	return q{`} . $name =~ s/`/``/gr . q{`};
}

# What to select on each side, and from where.
sub _plan
{
	my ($pg, $table, $options) = @_;
	my $renamed = $options->{columns}{ $table->{name} } // {};
	my %plan    = (
		pg_from    => "$table->{source} WHERE " . ($options->{where}{ $table->{name} } // 'true'),
		mysql_from => _backquoted($options->{targets}{ $table->{name} } // $table->{target}));

	for my $column (@{ $pg->selectall_arrayref($COLUMNS, { Slice => {} }, $table->{oid}) })
	{
		my $name = $column->{name};
		next if exists $renamed->{$name} && !defined $renamed->{$name};
		my $target = _backquoted($renamed->{$name} // $name);
		my ($in_pg, $in_mysql, $reader) =
		  @{ $options->{readings}{ $column->{type} } // $READING{ $column->{type} } // $READING{other} };
		push @{ $plan{pg} },      $in_pg    =~ s/@/$column->{source}/gr;
		push @{ $plan{mysql} },   $in_mysql =~ s/@/$target/gr;
		push @{ $plan{readers} }, $reader;
	}
	return \%plan;
}

# Adds a step to the balance of each row that a query returns.
sub _tally
{
	my ($balance, $step, $query, $readers) = @_;
	my @uneven = grep { $readers->[$_] } 0 .. $#{$readers};

	$query->execute;
	while (my $fetched = $query->fetchrow_arrayref)
	{
		my @row = @{$fetched};
		utf8::encode($_) for grep { utf8::is_utf8($_) } @row;
		$row[$_] = $readers->[$_]->($row[$_]) for grep { defined $row[$_] } @uneven;
		my $key = join "\0", map { defined ? "'$_'" : 'NULL' } @row;
		delete $balance->{$key} if !($balance->{$key} += $step);
	}
	return;
}

# Sums that differ prove nothing, because the servers may spell equal values differently.
sub _checksums_agree
{
	my ($pg, $mysql, $plan) = @_;
	my (@pg, @mysql);
	for my $i (0 .. $#{ $plan->{readers} })
	{
		my $padded = ($plan->{readers}[$i] // 0) == \&_without_padding;
		push @pg, "coalesce('=' || $plan->{pg}[$i], 'NULL')";
		my $value = $plan->{mysql}[$i];
		$value = "IF(INSTR($value, '.'), TRIM(TRAILING '.' FROM TRIM(TRAILING '0' FROM $value)), $value)"
		  if $padded;
		push @mysql, "COALESCE(CONCAT('=', $value), 'NULL')";
	}
	local $" = q{, };
	my $hash  = "sha256(convert_to(concat(@pg), 'UTF8'))";
	my $in_pg = $pg->prepare(
		"SELECT concat(count(*), ' ', sum(('x' || left(encode($hash, 'hex'), 15))::bit(60)::bigint))
		 FROM $plan->{pg_from}", { pg_direct => 1 });
	my $in_mysql =
	  "SELECT CONCAT_WS(' ', COUNT(*), SUM(CAST(CONV(LEFT(SHA2(CONCAT(@mysql), 256), 15), 16, 10) AS UNSIGNED)))
	   FROM $plan->{mysql_from}";
	return $pg->selectrow_array($in_pg) eq $mysql->selectrow_array($in_mysql);
}

sub _describe
{
	my ($side, @keys) = @_;
	return if !@keys;
	my @values = map { length > 80 ? substr($_, 0, 60) . '...' . length : $_ } split /\0/, $keys[0];
	return sprintf '%d rows only in %s, such as (%s)', scalar @keys, $side, join q{, }, @values;
}

sub _table_difference
{
	my ($pg, $mysql, $plan, $checksum) = @_;
	return q{} if $checksum && _checksums_agree($pg, $mysql, $plan);

	my %balance;
	local $" = q{, };
	_tally(\%balance, 1,
		$pg->prepare("SELECT @{ $plan->{pg} } FROM $plan->{pg_from}", { pg_direct => 1 }),
		$plan->{readers});
	_tally(\%balance, -1, $mysql->prepare("SELECT @{ $plan->{mysql} } FROM $plan->{mysql_from}"),
		$plan->{readers});
	my @keys = sort keys %balance;
	return join '; ', _describe('PostgreSQL', grep { $balance{$_} > 0 } @keys),
	  _describe('MySQL', grep { $balance{$_} < 0 } @keys);
}

sub differences
{
	my ($pg, $mysql, %options) = @_;
	$pg->do($DEFAULT_OUTPUT);
	my %table = map { $_->{name} => $_ } @{ $pg->selectall_arrayref($TABLES, { Slice => {} }) };
	delete @table{ @{ $options{except} // [] } };
	my @names = @{ $options{only} // [ sort keys %table ] } or croak 'there is no table to compare';

	my @differences;
	for my $name (@names)
	{
		my $plan = _plan($pg, $table{$name} // croak("no source table $name"), \%options);
		my $difference = eval { _table_difference($pg, $mysql, $plan, $options{checksum}) } // $@;
		push @differences, "$name: $difference" if $difference;
	}
	return @differences;
}

1;
