package CdcBridge::Unit;

=head1 NAME

CdcBridge::Unit - builds and runs the C programs in t/unit, which need no PostgreSQL

=head1 SYNOPSIS

  my $program = build_program('commit_order_model', 'address,undefined', 'src/engine/commit_order.c');
  my $output  = run_program($program, 1, 100);

The second argument names the sanitizers. The output holds standard error too, and ends with
"failed" if the program did.

=cut

use strict;
use warnings;

use Carp     qw(croak);
use Exporter qw(import);
use IPC::Run ();
use PostgreSQL::Test::Utils ();

use CdcBridge::Poll qw(timeout);

our @EXPORT_OK = qw(build_program client_arguments run_program);

sub build_program
{
	my ($name, $sanitizers, @arguments) = @_;
	my $program = PostgreSQL::Test::Utils::tempdir() . "/$name";
	my @command = (
		qw(cc -g -O1 -pthread -D_GNU_SOURCE -Isrc -fno-sanitize-recover=all),
		"-fsanitize=$sanitizers", '-o', $program, "t/unit/$name.c", @arguments);
	my $output;
	IPC::Run::run(\@command, '>&', \$output) or croak "@command failed: $output";
	return $program;
}

sub _mysql_config
{
	my ($option) = @_;
	IPC::Run::run([ $ENV{MYSQL_CONFIG} // 'mysql_config', $option ], '>', \my $output);
	return split q{ }, $output;
}

# What a program needs that uses the threaded client.
sub client_arguments
{
	my ($libdir) = _mysql_config('--variable=pkglibdir');
	return (
		(map { "src/mysql/$_.c" } qw(client errors infile login option_file page session)),
		_mysql_config('--include'), "-L$libdir", "-Wl,-rpath,$libdir",
		(grep { /^-l/ } _mysql_config('--libs'))[0], '-lcurl');
}

sub run_program
{
	my @command = @_;
	my $output;

	# The sanitizers of older compilers cannot start under a new kernel's address randomisation.
	unshift @command, qw(setarch -R) if IPC::Run::run([qw(setarch -R true)], '>&', \$output);
	my $succeeded = IPC::Run::run(\@command, '>&', \$output, IPC::Run::timeout(timeout()));
	return $succeeded ? $output : "${output}failed";
}

1;
