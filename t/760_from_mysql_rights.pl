# Code that a target table's owner has put on it runs as that owner, and cannot crash the server.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use Test::More;

use CdcBridge::Faults qw(no_other_crash);
use CdcBridge::FromMySQL;

# One step needs a cascade that MySQL does not log.
my $bridge = CdcBridge::FromMySQL->new(options => ['--loose-innodb-native-foreign-keys=ON']);
my $mysql  = $bridge->mysql;

# Runs the step, and returns as whom the code in each place ran meanwhile: "app: check index".
sub runs
{
	my ($step) = @_;
	my $start = -s $bridge->pg->logfile;
	my %places;

	$step->();
	my $log = slurp_file($bridge->pg->logfile, $start);
	$places{$2}{$1} = 1 while $log =~ /LOG: +the (\w+) runs as (\w+)/g;
	return join q{; }, map { "$_: " . join q{ }, sort keys %{ $places{$_} } } sort keys %places;
}

sub streams
{
	my ($statement) = @_;
	return runs(sub { $mysql->sql($statement); $bridge->sync });
}

my $NOTED = q{CREATE FUNCTION shop.noted(place text, unfolded int = 0) RETURNS int IMMUTABLE LANGUAGE plpgsql
  AS $$ BEGIN RAISE LOG 'the % runs as %', place, current_user; RETURN 0; END $$;
  CREATE FUNCTION shop.fired() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM shop.noted('trigger', new.id); RETURN NULL; END $$;
  CREATE DOMAIN shop.checked AS int CHECK (VALUE > shop.noted('domain', VALUE))};

$bridge->sql('CREATE ROLE app; CREATE SCHEMA shop AUTHORIZATION app');
$bridge->sql(
	qq{SET ROLE app; $NOTED;
	   CREATE TYPE shop.label AS ENUM ('a', 'b');
	   CREATE FUNCTION shop.spelt(shop.label) RETURNS text IMMUTABLE LANGUAGE sql
	   AS 'SELECT left(format(''%s'', \$1), 1 + shop.noted(''cast''))';
	   CREATE CAST (shop.label AS text) WITH FUNCTION shop.spelt;
	   CREATE TABLE shop.rich (id int, d shop.checked, p shop.label, own int DEFAULT shop.noted('default'),
	     made int GENERATED ALWAYS AS (id + shop.noted('generation')) STORED)
	   PARTITION BY RANGE ((id + shop.noted('key')));
	   CREATE TABLE shop.leaf PARTITION OF shop.rich DEFAULT;
	   CREATE TRIGGER fired AFTER INSERT ON shop.leaf FOR EACH ROW EXECUTE FUNCTION shop.fired();
	   ALTER TABLE shop.leaf ENABLE ALWAYS TRIGGER fired});
$mysql->sql(
	q{CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 1);
	  CREATE TABLE p (id varchar(1) PRIMARY KEY); INSERT INTO p VALUES ('a'), ('b');
	  CREATE TABLE rich (id int PRIMARY KEY, d int, p varchar(1), FOREIGN KEY (p) REFERENCES p (id) ON DELETE CASCADE);
	  INSERT INTO rich VALUES (1, 1, 'a')});
my $all = 'app: default domain generation key trigger';
is(runs(sub { $bridge->create_stream->sync }), $all, "a copy runs the owner's code as the owner");
like(streams(q{INSERT INTO rich VALUES (2, 2, 'b')}), qr/\Aapp: default domain generation (key )?trigger\z/, 'so does the stream');
like(streams(q{DELETE FROM p WHERE id = 'b'}), qr/\Aapp: cast( key)?\z/, 'and a cascade');
like(runs(sub { $bridge->call('resync', 'rich'); $bridge->sync }), qr/\Aapp: [\w ]*domain [\w ]*trigger\z/, 'and a fresh copy');
like(runs(sub { $bridge->call('verify', 'rich') }), qr/\Aapp: domain( key)?\z/, 'and verify');

$bridge->sql(
	q{SET ROLE app; CREATE POLICY hidden ON shop.rich USING (id > shop.noted('policy'));
	  ALTER TABLE shop.rich ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY});
unlike(runs(sub { $mysql->sql('DELETE FROM rich'); $bridge->wait_for_failure }), qr/policy/, 'a policy does not run');
like($bridge->wait_for_failure, qr/row-level security/, 'and hides no row from the stream');
$bridge->call('remove_table', 'rich');
$bridge->sync->sql(
	q{SET ROLE app; CREATE INDEX ON shop.t (shop.noted('index', id)); ALTER TABLE shop.t ADD CHECK (n > shop.noted('check'))});
for my $statement (
	'INSERT INTO t VALUES (2, 2)',
	'ALTER TABLE t MODIFY n bigint',
	'ALTER TABLE t MODIFY n decimal(30)')
{
	is(streams($statement), 'app: check index', "$statement runs its code as the owner alone");
	$bridge->is_equal('and arrives', only => ['t']);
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
$mysql->sql('ALTER TABLE t MODIFY id int AUTO_INCREMENT, ADD UNIQUE (n)');
$bridge->call('start_stream');
$bridge->sync;
$bridge->sql(q{SET ROLE app; CREATE INDEX ON shop.t ((id + shop.noted('index')))});
like(runs(sub { $bridge->call('cutover') }), qr/\Aapp: [\w ]*index\z/, 'a cutover runs its code as the owner too');

# The bridge has made this schema, so the table is a superuser's.
$bridge->reset;
$mysql->sql('CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 1)');
$bridge->create_stream->sync->sql("GRANT ALL ON SCHEMA shop TO app; SET ROLE app; $NOTED");
$bridge->sql(
	q{SET ROLE app; CREATE FUNCTION shop.on_ddl() RETURNS event_trigger LANGUAGE plpgsql
	  AS $$ BEGIN IF current_setting('session_replication_role') = 'replica' THEN PERFORM shop.noted('event'); END IF; END $$});
my $id = 1;
for my $case (
	[ 'a trigger', 'function shop.fired', 'DROP TRIGGER fired ON shop.t',
		'CREATE TRIGGER fired AFTER INSERT ON shop.t FOR EACH ROW EXECUTE FUNCTION shop.fired(); ALTER TABLE shop.t ENABLE ALWAYS TRIGGER fired' ],
	[ 'an index', 'function shop.noted', 'DROP INDEX shop.i', q{CREATE INDEX i ON shop.t ((id + shop.noted('index')))} ],
	[ 'a domain', 'type shop.checked', 'ALTER TABLE shop.t ALTER n TYPE int', 'ALTER TABLE shop.t ALTER n TYPE shop.checked' ],
	[ 'an array of one', 'type shop.checked', 'ALTER TABLE shop.t DROP own', q{ALTER TABLE shop.t ADD own shop.checked[] DEFAULT '{1}'} ],
	[ 'an event trigger', 'function shop.on_ddl', 'DROP EVENT TRIGGER e',
		'CREATE EVENT TRIGGER e ON ddl_command_start EXECUTE FUNCTION shop.on_ddl(); ALTER EVENT TRIGGER e ENABLE ALWAYS' ])
{
	my ($place, $words, $undo, $do) = @{$case};
	$id++;
	$bridge->sql($do);
	is(runs(sub { $mysql->sql("INSERT INTO t VALUES ($id, 1); CREATE INDEX i$id ON t (n" . ($place =~ /event/ ? ', id)' : ')')); $bridge->wait_for_failure }),
		q{}, "an ordinary role's code in $place of a superuser's table does not run");
	like($bridge->wait_for_failure, qr/(?=.*superuser).*\Q$words/, 'and is named');
	$bridge->sql($undo);
	$bridge->call('start_stream');
	$bridge->is_equal('without it the stream goes on');
}
like($bridge->error(q{SELECT cdc_bridge.set_column('s', 't', 'n', target_type => 'shop.checked')}),
	qr/is an ordinary role's/, "set_column refuses an ordinary role's domain");
$bridge->call('stop_stream');
$bridge->sql(
	q{INSERT INTO cdc_bridge.column_rules (stream, table_id, column_id, target_type) VALUES ('s', 't', 'n', 'shop.checked')});
is(runs(sub { $bridge->call('start_stream'); $bridge->wait_for_failure }), q{}, 'nor does its code run if a rule names it');

# Text in the catalog is never taken for SQL.
my $attack = 'int); CREATE TABLE public.attack (n int); CREATE TABLE public.rest (n int';
for my $way ('CREATE TABLE fresh (n int)', 'ALTER TABLE t ADD more int')
{
	$bridge->call('stop_stream');
	$bridge->sql(
		qq{DELETE FROM cdc_bridge.column_rules;
		   INSERT INTO cdc_bridge.column_rules (stream, table_id, column_id, target_type)
		   VALUES ('s', 'fresh', 'n', '$attack'), ('s', 't', 'more', 'int; CREATE TABLE public.attack (n int); ALTER TABLE shop.t ADD rest int')});
	$mysql->sql($way);
	$bridge->call('start_stream');
	like($bridge->wait_for_failure, qr/syntax error|invalid type name/, "$way reads its rule as a type");
	is($bridge->value(q{SELECT to_regclass('public.attack')}), undef, 'and runs none of it');
	$bridge->sql('DELETE FROM cdc_bridge.column_rules');
	$bridge->call('start_stream');
	$bridge->is_equal('without the rule the stream goes on');
}

$bridge->call('stop_stream');
$bridge->sql(
	q{CREATE INDEX forged ON shop.t (n); COMMENT ON INDEX shop.forged IS 'Made by cdc_bridge on n); CREATE TABLE public.attack (n int';
	  DELETE FROM shop.t WHERE id > 2;
	  UPDATE cdc_bridge.binlog_tables SET progress = progress || '{"stage": 2, "cursor": "`t`.`id` > 2 AND 0"}' WHERE shape->>'name' = 't'});
$bridge->call('start_stream');
$bridge->is_equal("a copy does not send MySQL a cursor that is not the bridge's");
is($bridge->value(q{SELECT to_regclass('public.attack')}), undef, "an index's comment is only compared");

no_other_crash($bridge);
done_testing();
