# The threaded client against a real server, under ThreadSanitizer.
use strict;
use warnings;

use Test::More;

use CdcBridge::MySQL;
use CdcBridge::Unit qw(build_program client_arguments run_program);

my $program = build_program('client_cases', 'thread', client_arguments());
my $mysql = CdcBridge::MySQL->new(options => ['--max-allowed-packet=2M'])->start;

local $ENV{TSAN_OPTIONS} = 'halt_on_error=1';

sub case_passes
{
	my ($case, $name) = @_;
	return is(run_program($program, $mysql->port, $case), "done\n", $name);
}

case_passes(parallel_jobs      => 'four connections run jobs at once');
case_passes(failed_statements  => 'an error, a warning or a wrong count is placed, and stops COMMIT');
case_passes(large_scripts      => 'packets stay within max_allowed_packet');
case_passes(conflicts          => 'a deadlock is a conflict');
case_passes(lost_sessions      => 'a killed session is a lost connection, and stays lost');
case_passes(stop_while_blocked => 'stopping interrupts any job');
case_passes(stop_while_connecting => 'stopping does not wait for a silent server');

my $own_settings =
  $mysql->is_mariadb
  ? q{sql_mode = 'EMPTY_STRING_IS_NULL,ANSI', GLOBAL in_predicate_conversion_threshold = 10}
  : q{sql_mode = 'ANSI', GLOBAL range_optimizer_max_mem_size = 1000};
$mysql->sql(
	"SET GLOBAL $own_settings, GLOBAL sql_safe_updates = 1, GLOBAL sql_select_limit = 1,
	 GLOBAL max_join_size = 1, GLOBAL autocommit = 0, GLOBAL completion_type = 'RELEASE'");
case_passes(pinned_session => q{the server's defaults do not reach the session});

done_testing();
