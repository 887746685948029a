package CdcBridge::Random::Rows;

=head1 NAME

CdcBridge::Random::Rows - random statements that change a table's rows

=head1 DESCRIPTION

Tables are as CdcBridge::Random::Schema describes them. Keys come from a small range, so that rows
meet: some statements break a constraint, and the caller rolls those back.

=cut

use strict;
use warnings;

use Exporter qw(import);

use CdcBridge::Random::Values qw(chance pick value_of);

our @EXPORT_OK = qw(insert_many row_change);

my $KEYS = 200;

sub _value
{
	my ($column, $number) = @_;
	return "NULL::$column->{type}" if !$column->{required} && chance(0.15);
	return value_of($column->{type}, $number // int rand $KEYS);
}

# Rows are chosen by their contents, so that a seed always chooses the same.
sub _some_rows
{
	my $share = pick(2, 5, 20);
	return "abs(hashtext(r::text) % $share) = " . int rand $share;
}

sub _one_row
{
	my ($table) = @_;
	my $salt = int rand 1000;
	return "(tableoid, ctid) = (SELECT tableoid, ctid FROM $table->{name} r
		ORDER BY md5(r::text || $salt) LIMIT 1)";
}

sub _rows
{
	my ($table) = @_;
	return chance(0.5) ? _one_row($table) : _some_rows();
}

sub _insert
{
	my ($table, $count) = @_;
	my @columns = (@{ $table->{keys} }, @{ $table->{others} });
	my $first   = int rand $KEYS - $count;
	my $number  = $table->{keyless} ? 'g / 2' : 'g';
	return sprintf 'INSERT INTO %s (%s) SELECT %s FROM generate_series(%d, %d) g %s',
	  $table->{name}, join(q{, }, map { $_->{name} } @columns),
	  join(q{, }, map { _value($_, $number) } @columns), $first, $first + $count - 1,
	  $table->{deferrable} ? q{} : 'ON CONFLICT DO NOTHING';
}

sub insert_many
{
	my ($table) = @_;
	return _insert($table, 10 + int rand 80);
}

sub _update
{
	my ($table) = @_;
	my @columns = grep { chance(0.4) } @{ $table->{others} };
	my $key     = $table->{keys}[0]{name};
	my $changes = join(q{, }, map { "$_->{name} = " . _value($_) } @columns) || "$key = $key";
	return "UPDATE $table->{name} r SET $changes WHERE " . _rows($table);
}

sub _move_one
{
	my ($table) = @_;
	my $key = pick(@{ $table->{keys} });
	return "UPDATE $table->{name} SET $key->{name} = " . _value($key) . ' WHERE ' . _one_row($table);
}

# Under a deferrable key, or none, rows trade their keys.
sub _mirror_keys
{
	my ($table) = @_;
	my $key = $table->{keys}[0];
	return _move_one($table) if $key->{type} ne 'integer';
	my $rows = $table->{deferrable} ? 'true' : _rows($table);
	return "UPDATE $table->{name} r SET $key->{name} = $KEYS - $key->{name}
		WHERE $key->{name} BETWEEN 0 AND $KEYS AND $rows";
}

sub _delete
{
	my ($table) = @_;
	return "DELETE FROM $table->{name} r WHERE " . _rows($table);
}

sub _delete_and_insert
{
	my ($table) = @_;
	my $columns = join q{, }, map { $_->{name} } @{ $table->{keys} }, @{ $table->{others} };
	return sprintf 'WITH gone AS (%s RETURNING *) INSERT INTO %s (%s) SELECT %s FROM gone',
	  _delete($table), $table->{name}, $columns, $columns;
}

sub row_change
{
	my ($table) = @_;
	return 'TRUNCATE ' . pick($table->{name}, @{ $table->{partitions} }) if chance(0.02);
	return _insert($table, 1) if chance(0.15);
	return pick(
		\&insert_many, (\&_update) x 3, (\&_move_one) x 2,
		\&_mirror_keys, \&_delete, \&_delete_and_insert)->($table);
}

1;
