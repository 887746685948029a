package Bench::ReadyMade;

=head1 NAME

Bench::ReadyMade - a backlog as SQL that is written before the clock starts, and runs on one connection

=head1 DESCRIPTION

C<ready_made> writes a backlog's SQL, and C<run_ready_made> times a part of it. Net rows go as
multi-row statements in the order of their keys. A table without a key must hold no NULL and no row
twice.

=cut

use strict;
use warnings;

use Exporter   qw(import);
use List::Util qw(all min);

use Bench::Changes qw(net_rows);
use Bench::Measure qw(seconds_of);

our @EXPORT_OK = qw(ready_made run_ready_made);

my $BATCH_CHANGES   = 16_000;
my $SINGLE_CHANGES  = 10_000;
my $SINGLE_COMMIT   = 500;
my $STATEMENT_BYTES = 32_000;    # both servers are slower with much longer ones

# Each table's primary key, or else all its columns.
sub _keys
{
	my ($target) = @_;
	my (%keys, %columns);
	for my $column ($target->mysql->rows(
		q{SELECT table_name, column_name, column_key = 'PRI' FROM information_schema.columns
		  WHERE table_schema = database() ORDER BY ordinal_position}))
	{
		my ($table, $name, $in_key) = @{$column};
		push @{ $columns{$table} }, $name;
		push @{ $keys{$table} },    $name if $in_key;
	}
	return { %columns, %keys };
}

sub _in_key_order
{
	my @keys = @_;
	return (all { /^\d+$/ } @keys) ? sort { $a <=> $b } @keys : sort @keys;
}

sub _table_statements
{
	my ($table, $key, $net) = @_;
	my %lists;    # by the statement's text, with %s for the list
	for my $values (_in_key_order(keys %{$net}))
	{
		my ($existed, $row) = @{ $net->{$values} }{qw(existed row)};
		next if !$existed && !$row;
		my @columns = $row ? sort keys %{$row} : @{$key};
		my $names   = join q{,}, @columns;
		my $form    = $row ? "INSERT INTO $table ($names) VALUES %s" : "DELETE FROM $table WHERE ($names) IN (%s)";
		$form .= ' ON DUPLICATE KEY UPDATE ' . join q{,}, map { "$_=VALUES($_)" } @columns if $row && $existed;

		my $tuple = '(' . ($row ? join q{,}, @{$row}{@columns} : $values) . ')';
		my $lists = $lists{$form} //= [];
		if (@{$lists} && length $lists->[-1] < $STATEMENT_BYTES) { $lists->[-1] .= ",$tuple" }
		else                                                     { push @{$lists}, $tuple }
	}
	my @statements;
	for my $form (sort keys %lists)
	{
		push @statements, map { sprintf $form, $_ } @{ $lists{$form} };
	}
	return @statements;
}

sub _statements
{
	my ($keys, @changes) = @_;
	my $net = net_rows($keys, @changes);
	return map { _table_statements($_, $keys->{$_}, $net->{$_}) } sort keys %{$net};
}

# Returns three parts, each a number of changes and their statements.  "single" has the first changes
# row at a time, and "batches" the rest.  "whole" has all as one batch, if that is asked for.
sub ready_made
{
	my ($target, $changes, %params) = @_;
	my $keys    = _keys($target);
	my $singles = min($SINGLE_CHANGES, int(@{$changes} / 10) || 1);
	my (@single, @merged, @batch);

	push @single, _statements($keys, $changes->[$_]), ($_ + 1) % $SINGLE_COMMIT ? () : 'COMMIT' for 0 .. $singles - 1;
	for my $change (@{$changes}[ $singles .. $#{$changes} ])
	{
		push @batch, $change;
		push @merged, _statements($keys, splice @batch), 'COMMIT' if $change->[3] && @batch >= $BATCH_CHANGES;
	}
	return {
		single  => [ $singles,               @single ],
		batches => [ @{$changes} - $singles, @merged, _statements($keys, @batch) ],
		whole   => [ scalar @{$changes},     $params{whole} ? _statements($keys, @{$changes}) : () ]
	};
}

# Returns the changes a second.
sub run_ready_made
{
	my ($rig, $target, $part) = @_;
	my ($changes, @statements) = @{$part};
	my $session = $target->mysql->session;

	# With their defaults, the servers scan the whole table for a long list of keys.
	$session->do(
		$target->mysql->is_mariadb ? 'SET in_predicate_conversion_threshold = 0' : 'SET range_optimizer_max_mem_size = 0');
	$session->do('SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED');
	$session->do('SET autocommit = 0');
	$rig->settle;
	return $changes / seconds_of(sub { $session->do($_) for @statements, 'COMMIT' });
}

1;
