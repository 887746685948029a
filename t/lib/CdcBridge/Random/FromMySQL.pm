package CdcBridge::Random::FromMySQL;

=head1 NAME

CdcBridge::Random::FromMySQL - random statements for MySQL, on tables that refer to each other

=head1 DESCRIPTION

A column's name begins with its kind. Keys are drawn from few values, so that they meet.

=cut

use strict;
use warnings;

use Exporter qw(import);

use CdcBridge::Random::Values qw(chance pick);

our @EXPORT_OK = qw(create_tables row_change schema_change);

my %KIND = (
	id    => [ 'int',                        1 .. 25 ],
	ref   => [ 'int',                        'NULL', 1 .. 25 ],
	code  => [ 'varchar(9) CHARSET latin1',  map { ("'$_'", "'\U$_'") } qw(a b c d é ü) ],
	big   => [ 'bigint unsigned',            qw(0 18446744073709551615 NULL) ],
	money => [ 'decimal(12,3)',              qw(0 -0.005 999999999.999 NULL) ],
	real  => [ 'double',                     qw(0.1 -1e-300 1e22 NULL) ],
	words => [ 'text CHARSET utf8mb4',       q{''}, q{'😀 '}, q{'N'}, q{'a,"b\\\\'}, q{REPEAT('xy', 3000)}, 'NULL' ],
	bytes => [ 'varbinary(9)',               qw(0x00 0x4E 0xFF2C00 NULL), q{''} ],
	at    => [ 'datetime(3)',                q{'1000-01-01'}, q{'2024-02-29 23:59:59.999'}, 'NULL' ],
	span  => [ 'time(2)',                    q{'-00:00:00.01'}, q{'838:59:59'}, 'NULL' ],
	label => [ q{set('x','y','z')},          q{''}, q{'z,x'}, 'NULL' ]);
my @PLAIN_KINDS = grep { !/^(?:id|ref)$/ } sort keys %KIND;
my $number      = 0;

sub _kind_of
{
	my ($column) = @_;
	return $KIND{ $column =~ s/\d+$//r };
}

sub _value
{
	my ($column) = @_;
	my (undef, @values) = @{ _kind_of($column) };
	return pick(@values);
}

sub _new_column
{
	my $kind = pick(@PLAIN_KINDS);
	return ($kind . ++$number, $KIND{$kind}[0]);
}

sub _table
{
	my ($name, $key, $parent) = @_;
	my @parts = ('id int NOT NULL', 'ref int', "code $KIND{code}[0] NOT NULL", map { join q{ }, _new_column() } 1 .. 2);
	push @parts, "PRIMARY KEY ($key)" if $key;
	push @parts, sprintf 'FOREIGN KEY (ref) REFERENCES %s (id) ON DELETE %s ON UPDATE %s', $parent,
	  map { pick('CASCADE', 'CASCADE', 'SET NULL') } 1 .. 2
	  if $parent;
	return "CREATE TABLE $name (" . join(q{, }, @parts) . ')';
}

sub create_tables
{
	$number = 0;
	return join q{;}, _table('top', 'id'), _table('middle', 'id', 'top'), _table('leaf', 'code, id', 'middle'),
	  _table('keyless', undef, 'middle'), _table('tree', 'id', 'tree'), _table('loose', pick('id', 'code', undef));
}

sub _pick_table
{
	my ($session) = @_;
	my $table = pick(sort grep { !/^_cdc/ } @{ $session->selectcol_arrayref('SHOW TABLES') });
	return ($table, @{ $session->selectcol_arrayref("SHOW COLUMNS FROM $table") });
}

sub row_change
{
	my ($session) = @_;
	my ($table, @columns) = _pick_table($session);
	my $column = pick(@columns);
	my $where  = 'id ' . pick(q{=}, q{=}, '% 7 + 1 =') . q{ } . _value('id');
	my $rows   = join q{, }, map { '(' . join(q{, }, map { _value($_) } @columns) . ')' } 0 .. rand 12;

	return pick(
		("INSERT IGNORE INTO $table VALUES $rows") x 3,
		"REPLACE INTO $table VALUES $rows",
		"UPDATE IGNORE $table SET $column = " . _value($column) . " WHERE $where",
		"UPDATE IGNORE $table SET id = " . _value('id') . " WHERE $where",
		"DELETE FROM $table WHERE $where LIMIT 2");
}

sub schema_change
{
	my ($session) = @_;
	my ($table, @columns) = _pick_table($session);
	my ($new,   $type)    = _new_column();
	my $old     = pick(grep { /\d$/ } @columns) // 'missing1';
	my $renamed = $old =~ s/\d+$/$number/r;

	return pick(
		"ALTER TABLE $table ADD $new $type",
		"ALTER TABLE $table ADD $new $type DEFAULT " . _value($new) . ' FIRST',
		"ALTER TABLE $table DROP $old",
		"ALTER TABLE $table RENAME COLUMN $old TO $renamed",
		"ALTER TABLE $table MODIFY code varchar(" . (9 + $number) . ') CHARSET latin1 NOT NULL',
		"ALTER TABLE $table ADD INDEX (code, id)",
		"ALTER TABLE $table ENGINE = InnoDB",
		"RENAME TABLE $table TO t$number",
		"TRUNCATE $table",
		chance(0.5) ? _table("t$number", 'id', $table) : "CREATE TABLE t$number AS SELECT * FROM $table",
		$table =~ /\d/ ? "DROP TABLE $table" : ());
}

1;
