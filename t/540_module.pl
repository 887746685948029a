# A direction in a library of its own feeds the engine, and resumes from its own kind of position.
use strict;
use warnings;

use Digest::SHA qw(sha256_hex);
use PostgreSQL::Test::Utils qw(append_to_file run_command slurp_file system_or_bail);
use Test::More;

use CdcBridge::Fixture;

my $folder    = PostgreSQL::Test::Utils::tempdir();
my $library   = "$folder/journal_module.so";
my $journal   = "$folder/journal";
my ($version) = slurp_file('Makefile') =~ /^EXTVERSION = (\S+)/m;
sub pg_config { my ($option) = @_; return (run_command([ $ENV{PG_CONFIG} // 'pg_config', $option ]))[0] }

system_or_bail(split(q{ }, pg_config('--cc')), qw(-shared -fPIC -D_GNU_SOURCE -Isrc -o), $library,
	qq{-DCDC_BRIDGE_VERSION="$version"},
	(map { '-I' . pg_config($_) } qw(--includedir-server --includedir)), 't/unit/journal_module.c');

# Replaces the journal by these transactions. Each one's token is the hash of its values.
sub write_journal
{
	my @transactions = @_;
	append_to_file("$journal.new", join q{}, map { sha256_hex($_) . " $_\n" } @transactions);
	rename "$journal.new", $journal or die "rename: $!";
	return;
}

my $bridge = CdcBridge::Fixture->new(mysql => 0, pg_conf => "shared_preload_libraries = '$library, cdc_bridge'");
my $pg     = $bridge->pg;
sub entries { return $bridge->sync->value(q{SELECT string_agg(value, ' ' ORDER BY id) FROM entries}) }

$bridge->sql('CREATE TABLE entries (id serial, value text)');
like($bridge->error(q{SELECT cdc_bridge.create_stream('s', 'mysql://u@localhost/d', direction => 'from_journal')}),
	qr{must begin with journal://}, 'the module judges its URL');
like(
	$bridge->error(
		qq{SELECT cdc_bridge.create_stream('s', 'journal://$journal', direction => 'from_journal',
		                                   options => '{"exclude_columns": "entries.value"}')}),
	qr/does not support exclude_columns/, 'an option to withhold is refused where it would have no effect');
unlike(slurp_file($pg->logfile), qr{\Qjournal://$journal}, 'a statement with its URL is kept out of the log');

write_journal('a b', 'c', 'd e');
$bridge->sql("SELECT cdc_bridge.create_stream('s', 'journal://$journal', direction => 'from_journal')");
is(entries(),                               'a b c d e',       'its transactions arrive');
is($bridge->status->{applied_position},     sha256_hex('d e'), 'stream_status shows its token');
is($bridge->table_status('entries')->{inserts}, 5,             'table_status counts its changes');

# The token is now in another line, so no count of lines or bytes could find it.
$bridge->sql('CHECKPOINT');
$pg->stop('immediate');
write_journal('d e', 'f', 'g h');
$pg->start;
is(entries(), 'a b c d e f g h', 'after a crash it goes on from its token');

$bridge->call('remove_table', 'entries');
$bridge->sync;
write_journal('g h', 'missed');
is(entries(), 'a b c d e f g h', 'remove_table works by the id that the module gives');
$bridge->call('add_table', 'entries');
$bridge->sync;
write_journal('missed', 'i');
is(entries(), 'a b c d e f g h i', 'and so does add_table');
like($bridge->error("SELECT cdc_bridge.$_('s')"), qr/"from_journal" does not support $_/, "$_ is refused")
  for qw(cutover verify);

write_journal('j');
like($bridge->wait_for_failure, qr/no longer holds ${\ sha256_hex('i')}/, 'its errors fail the stream');

$pg->append_conf('postgresql.conf', q{shared_preload_libraries = 'cdc_bridge'});
$bridge->call('stop_stream');
write_journal('i');
$bridge->call('start_stream');
$bridge->sync;
$pg->restart;
like($bridge->wait_for_failure, qr/no loaded library provides direction "from_journal"/, 'without the module the stream fails');
like($bridge->error("LOAD '$library'"), qr/must be in shared_preload_libraries/, 'which cannot be loaded later');
$bridge->call('drop_stream');
is($bridge->value('SELECT count(*) FROM cdc_bridge.streams'), 0, 'but the stream can be dropped');

done_testing();
