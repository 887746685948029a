# pg_upgrade needs no fresh copy.  OLD_BINDIR names an older PostgreSQL that has the extension.
use strict;
use warnings;

use DBD::Pg        qw(:async);
use File::Basename qw(dirname);
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

use CdcBridge::Fixture;

my ($new_bindir) = run_command([qw(pg_config --bindir)]);
my $old_bindir   = $ENV{OLD_BINDIR} // $new_bindir;
my $bridge       = CdcBridge::Fixture->new(
	initdb => ['--data-checksums'],
	install_path => $ENV{OLD_BINDIR} && dirname($old_bindir));
my $filtered = $bridge->with(stream => 'f', mysql_database => 'second');

$bridge->sql(
	q{CREATE TYPE mood AS ENUM ('sad', 'glad'); CREATE TYPE pair AS (a int, b text);
	  CREATE TABLE t (gone int, id int PRIMARY KEY, m mood, p pair, ms mood[]); ALTER TABLE t DROP gone;
	  CREATE INDEX ON t (m);
	  CREATE TABLE parts (id int PRIMARY KEY) PARTITION BY RANGE (id);
	  CREATE TABLE low PARTITION OF parts FOR VALUES FROM (0) TO (100);
	  CREATE TABLE high PARTITION OF parts DEFAULT;
	  CREATE TABLE late (id int PRIMARY KEY, v int);
	  CREATE PUBLICATION odd FOR TABLE t WHERE (id % 2 = 1);
	  INSERT INTO t VALUES (1, 'sad', (1, 'x'), '{glad}'), (2, 'glad', NULL, NULL);
	  INSERT INTO parts VALUES (1), (101); INSERT INTO late VALUES (1, 1)});
$bridge->create_stream->sync;
$filtered->create_stream(publication => 'odd')->sync;

# The writer's lock holds the call up until the write commits.
my ($writer, $caller) = ($bridge->session, $bridge->session(RaiseError => 0));
$writer->do('BEGIN; LOCK late');
$caller->do(q{SELECT cdc_bridge.prepare_upgrade('s')}, { pg_async => PG_ASYNC });
$bridge->wait_until(
	q{SELECT true FROM pg_locks WHERE pid = $1 AND relation = 'late'::regclass AND NOT granted},
	$caller->{pg_pid});
$writer->do('INSERT INTO late VALUES (2, 2); COMMIT');
$caller->pg_result;
like($caller->errstr, qr/still being written/, 'prepare_upgrade refuses while writes go on');
$_->disconnect for $writer, $caller;

$bridge->sql(q{BEGIN; SELECT cdc_bridge.prepare_upgrade('s'); ROLLBACK; INSERT INTO parts VALUES (2)});
$bridge->is_equal('a prepare_upgrade that is rolled back loses nothing');
$bridge->sql(
	q{CREATE FUNCTION owners() RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RAISE WARNING ''ran''; RETURN 1; END';
	  CREATE INDEX ON late ((v + owners()))});
is(($bridge->pg->psql('src', q{SELECT cdc_bridge.prepare_upgrade('s')}))[2] =~ s/.*NOTICE.*\n?//gr,
	q{}, "it runs no function of a table's owner");
$filtered->call('prepare_upgrade', 'false');
$filtered->call('finish_upgrade');
$filtered->call('prepare_upgrade');
is($bridge->value('SELECT count(*) FROM pg_replication_slots'), 0, 'the slots are given up');
like($bridge->error(q{SELECT cdc_bridge.start_stream('s')}), qr/finish_upgrade/, 'no stream starts');
$bridge->sql('UPDATE late SET v = 2');
$bridge->pg->stop;

# A copy would remove these.
$bridge->mysql->sql('INSERT INTO t (id) VALUES (-1); INSERT INTO parts VALUES (99)');
$filtered->mysql->sql('INSERT INTO t (id) VALUES (-1)');

my $new = CdcBridge::Fixture->new(name => 'new', initdb => ['--data-checksums'], mysql => 0);
$new->with(database => 'postgres')->sql('DROP DATABASE src');
$new->pg->stop;
ok( run_log(
	[   'pg_upgrade', '--no-sync', '--socketdir', $new->pg->host,
		'--old-bindir', $old_bindir, '--old-datadir', $bridge->pg->data_dir, '--old-port', $bridge->pg->port,
		'--new-bindir', $new_bindir, '--new-datadir', $new->pg->data_dir, '--new-port', $new->pg->port
	]),
	'pg_upgrade runs')
  or diag map { substr slurp_file($_), -2000 }
  glob $new->pg->data_dir . '/pg_upgrade_output.d/*/log/pg_upgrade_dump_*.log';
$new->pg->start;
($bridge, $filtered) = map { $_->with(pg => $new->pg) } $bridge, $filtered;
like($bridge->status->{hint}, qr/finish_upgrade/, 'the stream says what to do');
$bridge->sql('VACUUM (FREEZE, ANALYZE)');
is($bridge->value(q{SELECT count(*) FROM pg_statistic WHERE starelid = 'cdc_bridge.secrets'::regclass}),
	0, 'the secrets still have no statistics');
ok($bridge->wait_until('SELECT bool_and(relrewrite <> 0) FROM cdc_bridge.own_tables()'),
	'and logical decoding passes over the new tables');

my (undef, undef, $said) = $new->pg->psql('src',
	q{SELECT format('SELECT cdc_bridge.finish_upgrade(%L)', name) FROM cdc_bridge.stream_status \gexec});
is(join(q{ }, $said =~ /table (\S+) was written/g), 'public.late', 'the write in between is found');
$bridge->sql(q{INSERT INTO t VALUES (3, 'glad', (3, 'z'), '{sad}'); DELETE FROM parts WHERE id = 101});
$_->sync for $bridge, $filtered;
is($filtered->mysql->sql('SELECT id FROM t ORDER BY 1'), "-1\n1\n3", 'a row filter goes on, with no copy');
is($bridge->mysql->sql('SELECT id FROM t WHERE id = -1 UNION ALL SELECT id FROM parts WHERE id = 99'),
	"-1\n99", 'nor are the other tables copied');
$bridge->mysql->sql('DELETE FROM t WHERE id = -1; DELETE FROM parts WHERE id = 99');
$bridge->is_equal('the target is equal');

$new->pg->restart;
$bridge->sql('ALTER TABLE t ADD n int DEFAULT 7; INSERT INTO parts VALUES (102)');
$bridge->is_equal('and stays so after a restart and a schema change');

done_testing();
