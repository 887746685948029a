package CdcBridge::Random::Schema;

=head1 NAME

CdcBridge::Random::Schema - random tables, and random changes to their definitions

=head1 DESCRIPTION

There is no model to keep in step with rollbacks: C<tables> reads the catalog. Columns whose names
begin with k are key columns. No name is given twice.

=cut

use strict;
use warnings;

use Exporter qw(import);

use CdcBridge::Random::Values qw(any_key_type any_type chance pick value_of);

our @EXPORT_OK = qw(create_table schema_change start_names table_kinds tables);

my $names = 0;

sub start_names { return $names = 0 }

sub _name
{
	my ($prefix) = @_;
	return sprintf '%s%03d', $prefix, ++$names;
}

# For each kind of table: its key columns, with ? for any type, and what follows its creation.
my $FULL = 'ALTER TABLE @ REPLICA IDENTITY FULL';
my %KIND = (
	simple     => ['k1 ? PRIMARY KEY'],
	composite  => ['k1 ?, k2 ?, PRIMARY KEY (k2, k1)'],
	full       => [ 'k1 ? PRIMARY KEY', $FULL ],
	keyless    => [ 'k1 ?', $FULL ],
	deferrable => [ 'k1 integer PRIMARY KEY DEFERRABLE', $FULL ],
	indexed    => [
		'k1 ? PRIMARY KEY, k2 ? NOT NULL CONSTRAINT #_code UNIQUE',
		'ALTER TABLE @ REPLICA IDENTITY USING INDEX #_code'
	],
	range => [
		'k1 integer PRIMARY KEY',
		'CREATE TABLE @_low PARTITION OF @ FOR VALUES FROM (MINVALUE) TO (50)',
		'CREATE TABLE @_mid PARTITION OF @ FOR VALUES FROM (50) TO (120)',
		'CREATE TABLE @_high PARTITION OF @ FOR VALUES FROM (120) TO (MAXVALUE)'
	],
	list => [
		'k1 integer, k2 ?, PRIMARY KEY (k1, k2)',
		'CREATE TABLE @_few PARTITION OF @ FOR VALUES IN (' . join(q{,}, map { 3 * $_ } 1 .. 40) . ')',
		'CREATE TABLE @_rest PARTITION OF @ DEFAULT'
	],
	hash => [
		'k1 ? PRIMARY KEY',
		map { "CREATE TABLE \@_$_ PARTITION OF \@ FOR VALUES WITH (MODULUS 2, REMAINDER $_)" } 0, 1
	]);

sub table_kinds
{
	my @kinds = sort keys %KIND;
	return @kinds;
}

sub _out_of_line
{
	my ($column, $type) = @_;
	return $type =~ /^long_/ ? "ALTER TABLE \@ ALTER $column SET STORAGE EXTERNAL" : ();
}

sub create_table
{
	my ($kind) = @_;
	my ($keys, @afterwards) = @{ $KIND{$kind} };
	my @columns = ($keys =~ s/[?]/any_key_type()/ger);
	for (0 .. rand 5)
	{
		my ($column, $type) = (_name('c'), any_type());
		splice @columns, pick(0, scalar @columns), 0, "$column $type";
		push @afterwards, _out_of_line($column, $type);
	}
	push @columns, 'derived boolean GENERATED ALWAYS AS (k1 IS NULL) STORED' if chance(0.15);

	my $partitioning = $kind =~ /^(?:range|list|hash)$/ ? "PARTITION BY $kind (k1)" : q{};
	my $name         = _name('t');
	my $qualified    = pick(qw(public public sales)) . ".$name";
	my $script = join '; ', 'CREATE TABLE @ (' . join(q{, }, @columns) . ") $partitioning", @afterwards;
	return $script =~ s/@/$qualified/gr =~ s/#/$name/gr;
}

sub tables
{
	my ($session) = @_;
	my $tables = $session->selectall_arrayref(
		q{SELECT c.oid, relname, c.oid::regclass AS name, relkind = 'p' AS partitioned,
		         relnamespace::regnamespace AS schema, conname AS primary_key,
		         k.oid IS NULL AS keyless, condeferrable AS deferrable,
		         ARRAY(SELECT inhrelid::regclass::text FROM pg_inherits
		               WHERE inhparent = c.oid ORDER BY 1) AS partitions,
		         ARRAY(SELECT indexrelid::regclass::text FROM pg_index
		               WHERE indrelid = c.oid AND NOT indisunique
		                 AND pg_partition_root(indexrelid) IS NULL ORDER BY 1) AS indexes
		  FROM pg_class c LEFT JOIN pg_constraint k ON conrelid = c.oid AND contype = 'p'
		  WHERE relkind IN ('r', 'p') AND NOT relispartition AND relname ~ '^t\d' ORDER BY relname},
		{ Slice => {} });
	for my $table (@{$tables})
	{
		my $columns = $session->selectall_arrayref(
			q{SELECT attname AS name, format_type(atttypid, atttypmod) AS type, attnotnull AS required
			  FROM pg_attribute WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped ORDER BY attnum},
			{ Slice => {} }, $table->{oid});
		$table->{keys}   = [ grep { $_->{name} =~ /^k/ } @{$columns} ];
		$table->{others} = [ grep { $_->{name} =~ /^c/ } @{$columns} ];
	}
	return @{$tables};
}

sub _add_column
{
	my ($column, $type) = (_name('c'), any_type());
	my $number  = pick(undef, int rand 100, '(random() * 100)::int');
	my $default = defined $number ? 'DEFAULT ' . value_of($type, $number) : q{};
	return join '; ', "ALTER TABLE \@ ADD $column $type $default", _out_of_line($column, $type);
}

sub _change_column
{
	my ($table) = @_;
	my ($column, $other) = map { pick(@{ $table->{others} }) } 1, 2;
	return if !$column;
	my ($name, $type) = ($column->{name}, any_type());
	return pick(
		"ALTER TABLE \@ DROP $name",
		"ALTER TABLE \@ RENAME $name TO " . _name('c'),
		"ALTER TABLE \@ ALTER $name " . ($column->{required} ? 'DROP' : 'SET') . ' NOT NULL',
		"ALTER TABLE \@ ALTER $name DROP DEFAULT, ALTER $name TYPE text",
		"ALTER TABLE \@ ALTER $name DROP DEFAULT, ALTER $name TYPE $type USING "
		  . value_of($type, "coalesce(length(${name}::text), 0)"),
		"ALTER TABLE \@ DROP $name; ALTER TABLE \@ ADD $name $type",
		$other == $column ? () : "ALTER TABLE \@ RENAME $name TO spare;
			ALTER TABLE \@ RENAME $other->{name} TO $name;
			ALTER TABLE \@ RENAME spare TO $other->{name}");
}

sub _change_key
{
	my ($table) = @_;
	return if $table->{partitioned};
	return pick($FULL,
		$table->{keyless}
		? 'ALTER TABLE @ ADD PRIMARY KEY (k1)'
		: "$FULL; ALTER TABLE \@ DROP CONSTRAINT $table->{primary_key}");
}

sub _change_index
{
	my ($table) = @_;
	return 'DROP INDEX ' . pick(@{ $table->{indexes} }) if @{ $table->{indexes} } && chance(0.5);
	my @columns = grep { $_->{type} !~ /^(?:json|long_|text)/ } @{ $table->{others} };
	return 'CREATE INDEX ON @ (' . pick(@columns, @{ $table->{keys} })->{name} . ')';
}

sub _change_table
{
	my ($table, @all) = @_;
	my $other = pick(grep { $_ != $table && $_->{schema} eq $table->{schema} } @all);
	return pick(
		'ALTER TABLE @ RENAME TO ' . _name('t'),
		'ALTER TABLE @ SET SCHEMA ' . ($table->{schema} eq 'public' ? 'sales' : 'public'),
		create_table(pick(table_kinds())),
		@all > 3 ? 'DROP TABLE @' : (),
		!$other ? () : "ALTER TABLE \@ RENAME TO spare;
			ALTER TABLE $other->{name} RENAME TO $table->{relname};
			ALTER TABLE $table->{schema}.spare RENAME TO $other->{relname}");
}

sub _change_partition
{
	my ($table, @all) = @_;
	$table = pick(grep { @{ $_->{partitions} } > 1 } @all) // return;
	my $partition = pick(@{ $table->{partitions} });
	my $detach    = "ALTER TABLE $table->{name} DETACH PARTITION $partition";
	my $reattach  = "DO \$\$ DECLARE bound text := pg_get_expr(relpartbound, oid) FROM pg_class
			WHERE oid = '$partition'::regclass;
		BEGIN $detach; DELETE FROM $partition r WHERE hashtext(r::text) > 0;
			EXECUTE 'ALTER TABLE $table->{name} ATTACH PARTITION $partition ' || bound; END \$\$";
	return pick($detach, "DROP TABLE $partition", $reattach, $reattach);
}

sub _rename_label
{
	my $label = _name('label');
	return "DO \$\$ BEGIN EXECUTE format('ALTER TYPE mood RENAME VALUE %L TO %L',
		enum_first(NULL::mood), '$label'); END \$\$";
}

sub schema_change
{
	my @all   = @_;
	my $table = pick(@all);
	my $change = pick(
		(\&_add_column) x 3, (\&_change_column) x 5, (\&_change_table) x 3,
		(\&_change_partition) x 2, \&_change_key, \&_change_index, \&_rename_label);
	my $script = $change->($table, @all) // _add_column();
	return $script =~ s/@/$table->{name}/gr;
}

1;
