package Bench::ReadyMade;

=head1 NAME

Bench::ReadyMade - a backlog's net rows as SQL that is written before the clock starts

=head1 DESCRIPTION

The net rows are the difference between a database from before the backlog and one from after it.
An even sample of them, a tenth at most, is applied a statement per row with a commit per 500: that
gives the rate of row-at-a-time. The rest goes as multi-row statements in key order, in one
transaction on one connection: that time, scaled up to all the rows, is the floor. Together they
must leave the database equal to the source.

A table without a key must hold no NULL and no row twice.

=cut

use strict;
use warnings;

use Exporter   qw(import);
use List::Util qw(max);

use Bench::Measure qw(seconds_of);

our @EXPORT_OK = qw(apply_ready_made);

my $SAMPLE_ROWS     = 10_000;
my $STATEMENT_BYTES = 1_000_000;

sub _tables
{
	my ($session) = @_;
	my %columns;
	push @{ $columns{ $_->[0] } }, { name => "`$_->[1]`", number => $_->[2], key => $_->[3] }
	  for @{ $session->selectall_arrayref(
		q{SELECT table_name, column_name, numeric_precision IS NOT NULL, column_key = 'PRI'
		  FROM information_schema.columns
		  WHERE table_schema = database() AND table_name NOT LIKE '_cdc_bridge%'
		  ORDER BY ordinal_position}) };
	return map { +{ name => "`$_`", columns => $columns{$_} } } sort keys %columns;
}

sub _names
{
	my @columns = @_;
	return join q{,}, map { $_->{name} } @columns;
}

sub _tuple
{
	my @columns  = @_;
	my @literals = map { $_->{number} ? "IFNULL($_->{name}, 'NULL')" : "CAST(QUOTE($_->{name}) AS CHAR)" } @columns;
	return q{CONCAT('(', CONCAT_WS(',', } . join(q{, }, @literals) . q{), ')')};
}

# A table's deletes and its upserts, each as a statement's head, its tuples and its tail.
sub _net_rows
{
	my ($table, $before, $after) = @_;
	my @columns = @{ $table->{columns} };
	my @keys    = grep { $_->{key} } @columns;
	my $tail    = join q{,}, map { "$_->{name}=VALUES($_->{name})" } grep { !$_->{key} } @columns;
	$tail = @keys && $tail ? " ON DUPLICATE KEY UPDATE $tail" : q{};
	@keys = @columns if !@keys;

	my $select = sprintf 'SELECT %s, %s FROM %s', _tuple(@keys), _tuple(@columns), $table->{name};
	my $old    = $before->selectall_arrayref($select);
	my %old    = map { @{$_} } @{$old};
	my @upserts =
	  map { $_->[1] } grep { (delete $old{ $_->[0] } // q{}) ne $_->[1] } @{ $after->selectall_arrayref($select) };
	my @deletes = grep { $old{$_} } map { $_->[0] } @{$old};
	return (
		[ "DELETE FROM $table->{name} WHERE (" . _names(@keys) . ') IN (', \@deletes, ')' ],
		[ "INSERT INTO $table->{name} (" . _names(@columns) . ') VALUES ', \@upserts, $tail ]);
}

# Returns the single-row statements, the multi-row statements and the number of rows in both.
sub _statements
{
	my @groups = @_;
	my ($rows, $seen, @single, @multiple) = (0, 0);
	$rows += @{ $_->[1] } for @groups;
	my $stride = max(10, int $rows / $SAMPLE_ROWS);

	for my $group (@groups)
	{
		my ($head, $tuples, $tail) = @{$group};
		my @lists;
		for my $tuple (@{$tuples})
		{
			if    ($seen++ % $stride == 0)                         { push @single, "$head$tuple$tail" }
			elsif (@lists && length $lists[-1] < $STATEMENT_BYTES) { $lists[-1] .= ",$tuple" }
			else                                                   { push @lists, $tuple }
		}
		push @multiple, map { "$head$_$tail" } @lists;
	}
	return (\@single, \@multiple, $rows);
}

sub _run
{
	my ($session, $statements, $commit_every) = @_;
	my $done = 0;
	return seconds_of(
		sub {
			for my $statement (@{$statements})
			{
				$session->do($statement);
				$session->commit if ++$done % $commit_every == 0;
			}
			$session->commit;
		});
}

# Brings one target up to another.  Returns the floor's seconds and row-at-a-time's rows a second.
sub apply_ready_made
{
	my ($rig, $behind, $ahead) = @_;
	my ($before, $after) = map { $_->mysql->session } $behind, $ahead;
	my ($single, $multiple, $rows) = _statements(map { _net_rows($_, $before, $after) } _tables($after));

	# With its default, MySQL scans the whole table for a long list of keys.
	$before->do('SET range_optimizer_max_mem_size = 0') if !$behind->mysql->is_mariadb;
	$before->do('SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED');
	$before->{AutoCommit} = 0;
	$rig->settle;
	my $floor    = _run($before, $multiple, 1 + @{$multiple}) * $rows / max(1, $rows - @{$single});
	my $row_rate = @{$single} / _run($before, $single, 500);
	$before->disconnect;
	$rig->check_equal($behind);
	return ($floor, $row_rate);
}

1;
