package CdcBridge::Faults;

=head1 NAME

CdcBridge::Faults - what can happen to a stream, and load for it to happen under

=head1 SYNOPSIS

  my $bridge = fixture_for_faults();
  my $load   = start_churn($bridge, 'orders');    # an IPC::Run harness; $load->kill_kill
  inflict($bridge, $_) for faults();              # returns when both servers are up again
  no_other_crash($bridge);                        # a test, for the end of the file

=cut

use strict;
use warnings;

use Exporter qw(import);
use PostgreSQL::Test::Utils;
use Test::More;

use CdcBridge::Fixture;
use CdcBridge::Poll qw(poll_until);

our @EXPORT_OK = qw(churn_table faults fixture_for_faults inflict no_other_crash start_churn);

sub _signal_worker
{
	my ($bridge, $signal) = @_;
	my $pid = poll_until('a worker gets the signal',
		sub { my $worker = $bridge->worker_pid; kill($signal, $worker) && $worker });
	poll_until('the worker is gone', sub { !kill 0, $pid });
	return;
}

# The postmaster ends all sessions and recovers.
sub _kill_worker
{
	my ($bridge) = @_;
	my $witness = $bridge->session;

	# Each kill counts as the first, so that the pause after it does not grow.
	unlink glob $bridge->pg->data_dir . '/pg_stat_tmp/cdc_bridge.crashed.*';
	_signal_worker($bridge, 'KILL');
	poll_until('PostgreSQL has noticed', sub { !$witness->ping });
	$bridge->wait_until('SELECT true');
	return;
}

sub _cut_connections
{
	my ($bridge) = @_;
	my $admin = $bridge->mysql->session(RaiseError => 0);    # a connection may end by itself first
	my $ids = $admin->selectcol_arrayref(
		q{SELECT id FROM information_schema.processlist WHERE user = 'bridge'});
	$admin->do("KILL $_") for @{$ids};
	return;
}

my %FAULT = (
	'the worker is terminated' => sub { _signal_worker(@_, 'TERM') },
	'the worker is killed'     => \&_kill_worker,
	'the connections are cut'  => \&_cut_connections,
	'PostgreSQL crashes'       => sub { $_[0]->pg->stop('immediate'); $_[0]->pg->start },
	'MySQL crashes'            => sub { $_[0]->mysql->crash->start });

sub faults
{
	my @names = sort keys %FAULT;
	return @names;
}

sub inflict
{
	my ($bridge, $fault) = @_;
	note $fault;
	$FAULT{$fault}->($bridge);
	return;
}

# MariaDB keeps room for each column that it dropped instantly, until no column can be added.
sub fixture_for_faults
{
	return CdcBridge::Fixture->new(
		pg_conf => 'restart_after_crash = on',
		mysql   => { options => [qw(--binlog-row-metadata=FULL --loose-innodb-instant-alter-column-allowed=add_last)] });
}

# With restart_after_crash, a crash of the extension's own making would go unnoticed.
sub no_other_crash
{
	my ($bridge) = @_;
	my @crashes = slurp_file($bridge->pg->logfile) =~ /^.*terminated by signal (?!9\b).*$/mg;
	return is("@crashes", q{}, 'no process crashed by itself');
}

# A table for start_churn.  Without a key, it holds each row twice.
sub churn_table
{
	my ($bridge, $table, $keyed, $rows) = @_;
	my $id = $keyed ? 'g' : 'g / 2';
	$bridge->sql(
		"CREATE TABLE $table (id int, n int, pad text);
		 INSERT INTO $table SELECT $id, 0, repeat('x', 100) FROM generate_series(1, $rows) g;"
		  . ($keyed
			? "ALTER TABLE $table ADD PRIMARY KEY (id)"
			: "ALTER TABLE $table REPLICA IDENTITY FULL; CREATE INDEX ON $table (id)"));
	return;
}

# Inserts, updates, moves and deletes rows all over the tables, until it is killed.
sub start_churn
{
	my ($bridge, @tables) = @_;
	my $file = PostgreSQL::Test::Utils::tempdir() . '/churn.sql';
	my @statements = map {
		(   "INSERT INTO $_ VALUES (:a, 0, 'new') ON CONFLICT DO NOTHING;",
			"UPDATE $_ SET n = n + 1 WHERE id = :b;",
			"DELETE FROM $_ WHERE id = :c;",
			"UPDATE $_ SET id = :c WHERE id = :d;")
	} @tables;
	append_to_file($file,
		join "\n", (map { "\\set $_ random(1, 5000)" } qw(a b c d)), 'BEGIN;', @statements, 'END;');
	return $bridge->pgbench(qw(--no-vacuum --rate=50 --time=600), "--file=$file");
}

1;
