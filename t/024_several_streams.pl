# Streams in several databases keep apart, and each comes back from a restart as it was left.
use strict;
use warnings;

use Test::More;

use CdcBridge::Fixture;

my $first   = CdcBridge::Fixture->new;
my $sibling = $first->with(stream => 'sibling', mysql_database => 'second');
my $namesake = $first->with(database => 'other', mysql_database => 'third')->reset;
my $stopped = $namesake->with(stream => 'stopped', mysql_database => 'fourth');
my @running = ($first, $sibling, $namesake);

sub write_rows
{
	$_->sql('INSERT INTO t (origin) SELECT current_database() FROM generate_series(1, 50)')
	  for $first, $namesake;
	return;
}

sub all_equal
{
	my ($when) = @_;
	$_->is_equal($_->database . q{.} . $_->stream . " is equal $when") for @running;
	return;
}

$_->sql('CREATE TABLE t (id serial PRIMARY KEY, origin text)') for $first, $namesake;
write_rows();
$_->create_stream->sync for @running, $stopped;
$stopped->call('stop_stream');
all_equal('after the copy');

for my $mode (qw(fast immediate))
{
	write_rows();
	$first->pg->stop($mode);
	$first->pg->start;

	# Nobody has connected to these databases yet, or called wait_for_sync.
	ok( $first->with(database => 'postgres')->wait_until(
			q{SELECT count(*) = 3 FROM pg_stat_activity WHERE backend_type = 'cdc_bridge worker'}),
		"three workers start by themselves after a shutdown in $mode mode");
	write_rows();
	all_equal("after a shutdown in $mode mode");
}

is($stopped->status->{state},                    'stopped', 'the stopped stream is still stopped');
is($stopped->mysql->sql('SELECT count(*) FROM t'), 50,      'and has applied nothing');
$stopped->call('start_stream');
$stopped->is_equal('it catches up when started');

$first->call('drop_stream');
shift @running;
write_rows();
all_equal('after another stream is dropped');

done_testing();
