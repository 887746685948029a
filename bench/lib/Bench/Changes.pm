package Bench::Changes;

=head1 NAME

Bench::Changes - a backlog's changes as PostgreSQL's own test_decoding tells them, and their net rows

=head1 DESCRIPTION

A change is a list of its table's name, its old row and its new row. A row is a hash of SQL literals
by column; a value that the WAL does not hold is left out. An update that keeps its key has an empty
old row. A transaction's last change has a fourth, true element.

=cut

use strict;
use warnings;

use Exporter qw(import);

our @EXPORT_OK = qw(net_rows record_changes recorded_changes);

sub record_changes
{
	my ($source) = @_;
	return $source->sql(q{SELECT pg_create_logical_replication_slot('by_hand', 'test_decoding')});
}

sub _row
{
	my ($text) = @_;
	my %row;
	while ($text =~ /(\w+)\[([^\]]*)\]:((?:'[^']*')+|\S+)/g)
	{
		my ($column, $type, $literal) = ($1, $2, $3);
		next                    if $literal eq 'unchanged-toast-datum';
		$literal =~ s/ +'$/'/   if $type eq 'character';
		$literal =~ s/[+]00'$/'/ if $type eq 'timestamp with time zone';
		$row{$column} = $literal;
	}
	return \%row;
}

sub recorded_changes
{
	my ($source) = @_;
	my $session = $source->session;
	my @changes;
	$session->do(q{SET TimeZone = UTC; SET logical_decoding_work_mem = '1GB'});
	for (@{ $session->selectcol_arrayref(q{SELECT data FROM pg_logical_slot_get_changes('by_hand', NULL, NULL)}) })
	{
		$changes[-1][3] = 1 if @changes && /^COMMIT/;
		my ($table, $verb, $rows) = /^table public[.](\w+): (\w+): (.*)/s or next;
		my ($old, $new) = $rows =~ /^old-key: (.*) new-tuple: (.*)/s ? ($1, $2) : (q{}, $rows);
		push @changes,
		  $verb eq 'DELETE' ? [ $table, _row($rows), undef ] : [ $table, $verb eq 'UPDATE' ? _row($old) : undef, _row($new) ];
	}
	$session->do(q{SELECT pg_drop_replication_slot('by_hand')});
	return \@changes;
}

# For each table and key: whether the row existed before, and the row that is left, if any.
# $keys names each table's key columns.
sub net_rows
{
	my ($keys, @changes) = @_;
	my %net;
	for my $change (@changes)
	{
		my ($table, $old, $new) = @{$change};
		my @key = @{ $keys->{$table} };
		if ($old && %{$old})
		{
			($net{$table}{ join q{,}, @{$old}{@key} } //= { existed => 1 })->{row} = undef;
		}
		next if !$new;
		my $entry = $net{$table}{ join q{,}, @{$new}{@key} } //= { existed => $old && !%{$old} };
		$entry->{row} = $entry->{row} ? { %{ $entry->{row} }, %{$new} } : $new;
	}
	return \%net;
}

1;
