# A write at the target that hangs is a stall, and long work that gets on is none.
use strict;
use warnings;

use Test::More;
use Time::HiRes qw(time);

use CdcBridge::FromMySQL;

my $bridge = CdcBridge::FromMySQL->new;
my $mysql  = $bridge->mysql;

$mysql->sql('CREATE TABLE t (id int PRIMARY KEY, n int)');
$bridge->sql(
	q{CREATE SCHEMA shop; CREATE TABLE gate (is_open boolean); INSERT INTO gate VALUES (true);
	  CREATE TABLE shop.t (id int PRIMARY KEY, n int);
	  CREATE FUNCTION wait() RETURNS trigger LANGUAGE plpgsql AS $$
	  BEGIN
	    WHILE NOT (TABLE public.gate) LOOP PERFORM pg_sleep(0.01); END LOOP;
	    PERFORM pg_sleep(new.n / 1000.0);
	    RETURN new;
	  END $$;
	  CREATE TRIGGER wait BEFORE INSERT ON shop.t FOR EACH ROW EXECUTE FUNCTION wait();
	  ALTER TABLE shop.t ENABLE ALWAYS TRIGGER wait});
$bridge->create_stream(options => { stall_threshold => '2s', workers => 2, batch_rows => 30 })->sync;

my $last_id = 0;

sub insert
{
	my ($count, $milliseconds) = @_;
	return $mysql->sql('INSERT INTO t VALUES ' . join q{, }, map { '(' . ++$last_id . ", $milliseconds)" } 1 .. $count);
}

# A full batch goes to an applier.
for my $case ([ worker => 1 ], [ applier => 40 ])
{
	my ($kind, $rows) = @{$case};
	$bridge->sql('UPDATE gate SET is_open = false');
	insert($rows, 0);
	ok($bridge->wait_until(q{SELECT true FROM pg_stat_activity WHERE backend_type = $1 AND wait_event = 'PgSleep'}, "cdc_bridge $kind"),
		"a trigger holds up the $kind");
	like($bridge->wait_for_state('stalled')->{waiting_on}, qr/at the target/, 'which is a stall, although it reads pages');
	$bridge->sql('UPDATE gate SET is_open = true');
	$bridge->is_equal('until it returns');
}

my $worker = $bridge->worker_pid;
insert(30, 110);
is($bridge->sync->worker_pid, $worker, 'a slow trigger that returns for each row does not restart the worker');

# This index takes the server itself about three seconds to build, whatever the machine.
$mysql->sql('CREATE TABLE big (id int PRIMARY KEY)');
$bridge->sync->sql('CREATE TABLE trial AS SELECT generate_series(1, 20) id');
my $expression = q{md5(repeat(id::text, 1000000))};
my $began      = time;
$bridge->sql("CREATE INDEX ON trial ($expression)");
my $rows = int(20 * 3 / (time - $began));
$mysql->sql('INSERT INTO big VALUES ' . join q{, }, map { "($_)" } 1 .. $rows);
$bridge->sync->sql("CREATE INDEX ON shop.big ($expression)");
$mysql->sql('ALTER TABLE big MODIFY id bigint');
is($bridge->sync->worker_pid, $worker, 'nor does a long index build');

done_testing();
