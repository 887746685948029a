# Code that a target table's owner has put on it runs as that owner, and cannot crash the server.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use Test::More;

use CdcBridge::Faults qw(no_other_crash);
use CdcBridge::FromMySQL;

my $bridge = CdcBridge::FromMySQL->new;
my $mysql  = $bridge->mysql;

$bridge->sql('CREATE ROLE app; CREATE SCHEMA shop AUTHORIZATION app');
$mysql->sql('CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 1)');
$bridge->create_stream->sync;
$bridge->sql(
	q{SET ROLE app;
	  CREATE FUNCTION shop.noted(place text) RETURNS int IMMUTABLE LANGUAGE plpgsql
	  AS $$ BEGIN RAISE WARNING '% runs as %', place, current_user; RETURN 0; END $$;
	  CREATE INDEX ON shop.t ((id + shop.noted('the index')));
	  ALTER TABLE shop.t ADD CHECK (n > shop.noted('the check'))});

for my $statement (
	'INSERT INTO t VALUES (2, 2)',
	'ALTER TABLE t MODIFY n bigint',
	'ALTER TABLE t MODIFY n decimal(30)')
{
	my $start = -s $bridge->pg->logfile;
	$mysql->sql($statement);
	$bridge->is_equal($statement);
	my %users = map { $_ => 1 } slurp_file($bridge->pg->logfile, $start) =~ /worker WARNING: .* runs as (\w+)/g;
	is(join(q{ }, sort keys %users), 'app', 'its code ran as the owner alone');
}

# From version 16 on, the abort of one that has written looks for the state of its origin.
$bridge->sql(
	q{CREATE TABLE shop.audit (id int); ALTER TABLE shop.audit OWNER TO app;
	  CREATE FUNCTION shop.audited() RETURNS trigger LANGUAGE plpgsql AS $$
	  BEGIN
	    BEGIN INSERT INTO shop.audit VALUES (new.id); RAISE 'undo'; EXCEPTION WHEN OTHERS THEN END;
	    PERFORM pg_advisory_xact_lock(1);
	    RETURN NULL;
	  END $$;
	  CREATE TRIGGER audited AFTER INSERT ON shop.t FOR EACH ROW EXECUTE FUNCTION shop.audited();
	  ALTER TABLE shop.t ENABLE ALWAYS TRIGGER audited});
$mysql->sql('INSERT INTO t VALUES (3, 3)');
$bridge->is_equal('a trigger may catch an error', only => ['t']);

my $blocker = $bridge->session;
$blocker->do('SELECT pg_advisory_lock(1)');
$mysql->sql('INSERT INTO t VALUES (4, 4)');
$bridge->wait_until(q{SELECT pg_terminate_backend(pid, 60000) FROM pg_locks WHERE locktype = 'advisory' AND NOT granted});
$blocker->disconnect;
$bridge->is_equal('the worker may be ended while it writes', only => ['t']);

$bridge->sql('CREATE VIEW shop.v AS SELECT n FROM shop.t');
$mysql->sql('ALTER TABLE t MODIFY n varchar(9)');
like($bridge->wait_for_failure, qr/view/, 'a fresh copy may fail as it replaces the rows');
$bridge->sql('DROP VIEW shop.v; ALTER TABLE shop.t DROP CONSTRAINT t_n_check; DROP TRIGGER audited ON shop.t');
$mysql->sql('ALTER TABLE t MODIFY id int AUTO_INCREMENT');
$bridge->call('start_stream');
$bridge->sync;
my $offset = -s $bridge->pg->logfile;
$bridge->call('cutover');
unlike(slurp_file($bridge->pg->logfile, $offset), qr/runs as (?!app)/, 'a cutover runs its code as the owner too');

no_other_crash($bridge);
done_testing();
