package CdcBridge::Schema;

=head1 NAME

CdcBridge::Schema - looks at the target's tables, and runs migrations past a stream

=head1 SYNOPSIS

  findings($bridge, tables => ['t']);    # check_stream's rows, as "severity: message HINT: hint"
  target_tables($bridge);                # "a b", without the bridge's own
  target_columns($bridge, 't');          # "id int not null, v varchar(10)"
  target_indexes($bridge, 't');          # "t_v_idx(v) t_w_idx(w:191)", without the names' endings

  follows($bridge, $setup, [ $name, $sql, %expected ], ...);

C<follows> runs each step and compares, then runs them all again while the stream is stopped.
A step may expect C<< copies => 0 >> or 1, for whether a fresh copy is swapped in, and give a
C<check> to run after it. The other keys go to the comparison.

=cut

use strict;
use warnings;

use Cpanel::JSON::XS;
use Exporter qw(import);
use Test::More;

our @EXPORT_OK = qw(findings follows target_columns target_indexes target_tables);

sub findings
{
	my ($bridge, %arguments) = @_;
	$arguments{url} //= $bridge->url;
	$arguments{options} = Cpanel::JSON::XS->new->encode($arguments{options} // {});
	my @names = sort keys %arguments;
	my $call  = join q{, }, map { "$names[$_ - 1] => \$$_" } 1 .. @names;
	return join "\n",
	  map { "$_->{severity}: $_->{message} HINT: " . ($_->{hint} // q{}) }
	  $bridge->rows("SELECT * FROM cdc_bridge.check_stream($call)", @arguments{@names});
}

sub target_tables
{
	my ($bridge) = @_;
	my @names = sort grep { !/^_cdc_bridge_/ } map { $_->[0] } $bridge->mysql->rows('SHOW TABLES');
	return "@names";
}

sub target_columns
{
	my ($bridge, $table) = @_;
	return join q{, },
	  map { "$_->[0] " . ($_->[1] =~ s/int[(]\d+[)]/int/r) . ($_->[2] eq 'NO' ? ' not null' : q{}) }
	  $bridge->mysql->rows("SHOW COLUMNS FROM `$table`");
}

sub target_indexes
{
	my ($bridge, $table) = @_;
	my %parts;
	for my $row ($bridge->mysql->rows("SHOW INDEX FROM `$table` WHERE Key_name <> 'PRIMARY'"))
	{
		my ($name, $column, $prefix) = @{$row}[ 2, 4, 7 ];
		push @{ $parts{$name} }, $prefix ? "$column:$prefix" : $column;
	}
	return join q{ }, map { s/_cdc_\w{8}$//r . '(' . join(q{,}, @{ $parts{$_} }) . ')' } sort keys %parts;
}

sub _swaps
{
	my ($bridge) = @_;
	return $bridge->mysql->sql(q{SHOW GLOBAL STATUS LIKE 'Com_rename_table'});
}

sub _begin
{
	my ($bridge, $setup) = @_;
	$bridge->reset->sql($setup);
	return $bridge->create_stream->sync;
}

sub follows
{
	my ($bridge, $setup, @steps) = @_;
	my %expected;

	_begin($bridge, $setup);
	for my $step (@steps)
	{
		(my $name, my $sql, %expected) = @{$step};
		my ($copies, $check) = delete @expected{qw(copies check)};
		my $before = _swaps($bridge);
		$bridge->sql($sql);
		$bridge->is_equal($name, %expected) or return;
		is(0 + (_swaps($bridge) ne $before), $copies, $copies ? '... by a copy' : '... without a copy')
		  if defined $copies;
		$check->() if $check;
	}

	_begin($bridge, $setup)->call('stop_stream');
	$bridge->sql($_->[1]) for @steps;
	$bridge->call('start_stream');
	return $bridge->is_equal('all of that, while the stream was stopped', %expected);
}

1;
