# verify raises no false alarm while both sides are written, gives way to DDL, and can be cancelled.
use strict;
use warnings;

use DBD::Pg qw(:async);
use Test::More;

use CdcBridge::Faults qw(churn_table fixture_for_faults no_other_crash start_churn);
use CdcBridge::Poll   qw(poll_until);

my $bridge = fixture_for_faults();
my $mysql  = $bridge->mysql;
my $sum    = q{SELECT sum(missing + extra + different) FROM cdc_bridge.verify('s', repair => $1)};

churn_table($bridge, $_, $_ eq 'keyed', 5000) for qw(keyed keyless);
$bridge->sql(
	q{CREATE TABLE doc (id int PRIMARY KEY, n int, body text); ALTER TABLE doc ALTER body SET STORAGE EXTERNAL;
	  INSERT INTO doc SELECT g, 0, repeat(md5(g::text), 80) FROM generate_series(1, 20) g});
$bridge->create_stream->sync;

my $load  = start_churn($bridge, qw(keyed keyless));
my $mover = $bridge->session;
$mover->do(
	q{DO $$ BEGIN FOR i IN 1..100000 LOOP
	    UPDATE doc SET n = n + 1, id = CASE WHEN i % 3 = 0 THEN -id ELSE id END; COMMIT; PERFORM pg_sleep(0.001);
	  END LOOP; END $$}, { pg_async => PG_ASYNC });
is(join(q{}, map { $bridge->value($sum, 'false') } 1 .. 25), '0' x 25, 'no false alarm under load');

# These may lose a deadlock with the stream.
for my $damage (q{UPDATE doc SET body = 'wrong'}, 'UPDATE keyed SET n = -1 WHERE id % 10 = 0')
{
	poll_until('the target is damaged', sub { $mysql->sql($damage); 1 });
}
cmp_ok($bridge->value($sum, 'true'), '>=', 20, 'differences are found in rows that keep changing');
$mover->pg_cancel;
$load->kill_kill;
$bridge->is_equal('their repair overwrites no newer change');

# Holds verify between taking its snapshots and reading the source.
$bridge->sql(
	'CREATE TABLE parts (id int PRIMARY KEY) PARTITION BY RANGE (id);
	 CREATE TABLE low PARTITION OF parts FOR VALUES FROM (0) TO (10); INSERT INTO parts VALUES (1)');
$bridge->sync;
my ($holder, $verifier) = ($bridge->session, $bridge->session);

sub start_held_verify
{
	$holder->do('BEGIN; LOCK TABLE parts');
	$verifier->do(q{SELECT 1 / (rows_compared = 1 AND different = 0)::int FROM cdc_bridge.verify('s', 'parts')},
		{ pg_async => PG_ASYNC });

	# InnoDB refreshes this view only after a tenth of a second in which nobody has read it.
	return poll_until('verify has a snapshot of the target',
		sub { $mysql->sql('DO SLEEP(0.11); SELECT count(*) FROM information_schema.innodb_trx WHERE trx_is_read_only') });
}

start_held_verify();
$holder->do('ALTER TABLE parts ADD v int DEFAULT 3; COMMIT');
is($verifier->pg_result, 1, 'DDL gets through, and the comparison starts again');

start_held_verify();
$bridge->call('alter_stream', undef, { unfit_values => 'null' });
$holder->do('ALTER TABLE parts ADD w int; COMMIT');
is($verifier->pg_result, 1, 'it goes on under a new definition of the stream');

start_held_verify();
ok($verifier->pg_cancel, 'verify can be cancelled');
$holder->do('ALTER TABLE parts DROP v; COMMIT');
$bridge->is_equal('and the stream goes on');
no_other_crash($bridge);

done_testing();
