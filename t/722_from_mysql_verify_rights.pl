# verify converts MySQL's values to the target's types as the table's owner, whoever calls it,
# and outlasts a lost connection.
use strict;
use warnings;

use DBD::Pg qw(:async);
use Test::More;

use CdcBridge::FromMySQL;
use CdcBridge::Poll qw(poll_until);

my $bridge = CdcBridge::FromMySQL->new;

$bridge->mysql->sql('CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)');
$bridge->sql(
	q{CREATE ROLE app; CREATE SCHEMA shop AUTHORIZATION app; SET ROLE app;
	  CREATE FUNCTION shop.noted() RETURNS boolean LANGUAGE plpgsql
	  AS $$ BEGIN RAISE WARNING 'runs as %', current_user; RETURN true; END $$;
	  CREATE DOMAIN shop.number AS int CHECK (shop.noted());
	  CREATE TABLE shop.t (id shop.number PRIMARY KEY)});
$bridge->create_stream->sync;

my (undef, undef, $said) = $bridge->pg->psql($bridge->database, q{SELECT cdc_bridge.verify('s')}, on_error_die => 1);
my %users = map { $_ => 1 } $said =~ /runs as (\w+)/g;
is(join(q{ }, sort keys %users), 'app', "a domain's check runs, and as the owner alone");

my $holder = $bridge->mysql->session;
my $caller = $bridge->session;
$holder->do('LOCK TABLES t WRITE');
$caller->do('SET client_min_messages = error');
my $call = $caller->prepare(q{SELECT rows_compared FROM cdc_bridge.verify('s')}, { pg_async => PG_ASYNC });
$call->execute;
poll_until(
	'the session of verify is killed',
	sub {
		my ($reader) = $holder->selectrow_array(
			q{SELECT id FROM information_schema.processlist WHERE state LIKE 'Waiting for table%'});
		return $reader && eval { $holder->do("KILL $reader") };
	});
$holder->do('UNLOCK TABLES');
$call->pg_result;
is($call->fetchall_arrayref->[0][0], 1, 'after a lost connection it starts the table again');

$bridge->sql('ALTER TABLE shop.t OWNER TO CURRENT_USER');
like($bridge->error(q{SELECT cdc_bridge.verify('s')}), qr/42501: .*superuser/, 'but not if that is a superuser');

done_testing();
