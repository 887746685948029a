package CdcBridge::Binlog;

=head1 NAME

CdcBridge::Binlog - what our parser reads in a server's binlog, as t/unit/binlog_show.h prints it

=head1 SYNOPSIS

  my @lines = logged($mysql, 'INSERT INTO t VALUES (1)');    # ..., "row t +1", "xid"
  my @lines = dumped($mysql, 'read', position($mysql));
  my @lines = printed('sql', 0, 'DROP TABLE t');

With BINLOG_SEEDS set, inputs for the fuzzer go to that folder.

=cut

use strict;
use warnings;

use Carp       qw(croak);
use Exporter   qw(import);
use File::Path qw(make_path);

use CdcBridge::Unit qw(build_program client_arguments run_program);

our @EXPORT_OK = qw(dumped logged position printed);

my $program;
my $seeds = 0;

sub _keep_seed
{
	my ($text) = @_;
	my $path = "$ENV{BINLOG_SEEDS}/$$-text" . ++$seeds;
	open my $file, '>', $path or croak "$path: $!";
	print {$file} $text;
	close $file or croak "$path: $!";
	return;
}

sub printed
{
	my @arguments = @_;
	$program //= build_program('binlog_print', 'address,undefined', '-O0', 'src/mysql/dump.c',
		glob('src/mysql/binlog/*.c'), client_arguments(), '-lz', '-lzstd');
	if ($ENV{BINLOG_SEEDS})
	{
		make_path($ENV{BINLOG_SEEDS});
		_keep_seed($_) for @arguments;
	}

	my @lines = split /\n/, run_program($program, @arguments);
	croak join "\n", 'binlog_print failed:', @lines if pop @lines ne 'done';
	return @lines;
}

sub dumped
{
	my ($mysql, $mode, @start) = @_;
	return printed($mode, $mysql->port, 'bridge', @start);
}

sub position
{
	my ($mysql) = @_;
	return @{ ($mysql->rows('SHOW BINARY LOGS'))[-1] }[ 0, 1 ];
}

sub logged
{
	my ($mysql, $sql) = @_;
	my @start = position($mysql);
	$mysql->sql($sql);
	return dumped($mysql, 'read', @start);
}

1;
