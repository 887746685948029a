package CdcBridge::Bank;

=head1 NAME

CdcBridge::Bank - a load in either direction whose every snapshot can be checked

=head1 SYNOPSIS

  my $bank = CdcBridge::Bank->new($bridge, 'to_mysql', url => $url, options => { workers => 4 });
  $bank->open(rate => 50, chores => [qw(alter verify)], chore_pause => 0.5);
  $bank->wait_for_progress;
  $bank->close_and_check;    # tests

Each C<account> holds the sum of its rows in C<journal>, which has no key. Those two are never
copied again, so a change that is lost, doubled or torn shows at once and stays. C<stock> and the
keyless C<tally> each sum to zero, and take the schema changes and fresh copies. C<clock> counts
commits. Writers, a reader and the chores each have a process, and reconnect after any error.

=cut

use strict;
use warnings;

use Carp qw(croak);
use PostgreSQL::Test::Utils;
use Test::More;
use Time::HiRes qw(sleep);

use CdcBridge::Child;
use CdcBridge::Poll qw(poll_until);

my $ACCOUNTS = 50;
my $ITEMS    = 600;
my @TABLES   = qw(account journal stock tally clock);

my %INVARIANT = (
	'accounts equal their journal' => q{SELECT count(*) FROM account
		LEFT JOIN (SELECT id, sum(amount) AS total FROM journal GROUP BY id) j USING (id)
		WHERE balance <> coalesce(total, 0)},
	'stock is whole' => "SELECT abs(sum(amount)) + abs(count(*) - $ITEMS) FROM stock",
	'tally is whole' => "SELECT abs(sum(amount)) + abs(count(*) - $ITEMS) FROM tally");

sub _pick { my @choices = @_; return $choices[ rand @choices ] }

sub new
{
	my ($class, $bridge, $direction, %arguments) = @_;
	my $self = bless {
		bridge    => $bridge,
		direction => $direction,
		diary     => PostgreSQL::Test::Utils::tempdir() . '/diary',
	}, $class;
	append_to_file($self->{diary}, q{});
	$self->_create_tables;
	$bridge->create_stream(direction => $direction, %arguments)->sync;
	return $self;
}

sub bridge    { my ($self) = @_; return $self->{bridge} }
sub direction { my ($self) = @_; return $self->{direction} }
sub _to_mysql { my ($self) = @_; return $self->direction eq 'to_mysql' }

sub _source
{
	my ($self) = @_;
	return ($self->_to_mysql ? $self->bridge : $self->bridge->mysql)->session;
}

sub _target
{
	my ($self) = @_;
	return $self->bridge->mysql->session if $self->_to_mysql;
	my $session = $self->bridge->session;
	$session->do('SET search_path = ' . $self->bridge->mysql->database);
	return $session;
}

sub _create_tables
{
	my ($self) = @_;
	my $source = $self->_source;
	my $rows   = sub { my ($count, $rest) = @_; join q{, }, map { "($_, $rest)" } 1 .. $count };
	$source->do($_)
	  for 'CREATE TABLE account (id int PRIMARY KEY, balance int NOT NULL)',
	  'CREATE TABLE journal (id int, amount int)',
	  'CREATE TABLE stock (id int PRIMARY KEY, amount int, label varchar(200))',
	  'CREATE TABLE tally (id int, amount int)',
	  'CREATE TABLE clock (id int PRIMARY KEY, ticks int)',
	  (map { "CREATE INDEX ${_}_id ON $_ (id)" } qw(journal tally)),
	  ($self->_to_mysql ? map { "ALTER TABLE $_ REPLICA IDENTITY FULL" } qw(journal tally) : ()),
	  'INSERT INTO account VALUES ' . $rows->($ACCOUNTS, '0'),
	  'INSERT INTO stock VALUES ' . $rows->($ITEMS, q{0, repeat('x', 200)}),
	  'INSERT INTO tally VALUES ' . $rows->($ITEMS, '0'),
	  'INSERT INTO clock VALUES (1, 0)';
	return;
}

# Rows are locked in one order, so that writers do not deadlock.
sub _write
{
	my ($self, $source) = @_;
	my ($account, $amount) = (1 + int rand $ACCOUNTS, 1 + int rand 3);
	my ($low,     $high)   = map { 1 + $_ + int rand $ITEMS / 2 } 0, $ITEMS / 2;
	my $entries = _pick((1) x 30, 2, 150);

	my @statements = rand() < 0.1
	  ? ("UPDATE account SET balance = 0 WHERE id = $account", "DELETE FROM journal WHERE id = $account")
	  : ("UPDATE account SET balance = balance + $amount * $entries WHERE id = $account",
		'INSERT INTO journal VALUES ' . join q{, }, ("($account, $amount)") x $entries);
	push @statements, 'UPDATE clock SET ticks = ticks + 1', map {
		(   "UPDATE $_ SET amount = amount + $amount WHERE id IN ($low, -$low)",
			"UPDATE $_ SET amount = amount - $amount, id = -id WHERE id IN ($high, -$high)")
	} qw(stock tally);
	$source->do($_) for 'BEGIN', @statements, rand() < 0.05 ? 'ROLLBACK' : 'COMMIT';
	return;
}

sub _read
{
	my ($self, $target) = @_;
	for my $name (sort keys %INVARIANT)
	{
		my ($off) = $target->selectrow_array($INVARIANT{$name});
		$self->_record("wrong: $name, but for " . ($off // 'all rows')) if $off // 1;
	}
	return $self->_record('done: read');
}

sub _alter
{
	my ($self) = @_;
	my $source = $self->_source;
	my %has    = %{ $source->selectrow_hashref('SELECT * FROM stock LIMIT 1') };
	my $change =
	    exists $has{renamed} ? 'DROP COLUMN renamed'
	  : exists $has{added}   ? 'RENAME COLUMN added TO renamed'
	  :                        'ADD COLUMN added ' . _pick('int', 'int DEFAULT 7', q{varchar(9) DEFAULT 'new'});
	return $source->do("ALTER TABLE stock $change");
}

sub _verify
{
	my ($self) = @_;
	my $session = $self->bridge->session;
	$session->do(q{SET statement_timeout = '5s'});
	my $found = $session->selectcol_arrayref(
		'SELECT v::text FROM cdc_bridge.verify($1) v WHERE missing + extra + different > 0',
		undef, $self->bridge->stream);
	$self->_record("wrong: verify found @{$found}") if @{$found};
	return;
}

my %CHORE = (
	alter     => \&_alter,
	verify    => \&_verify,
	resync    => sub { $_[0]->bridge->call('resync', _pick(qw(stock tally))) },
	syncpoint => sub { $_[0]->bridge->call('create_syncpoint') });

sub _record
{
	my ($self, $line) = @_;
	return append_to_file($self->{diary}, ($line =~ s/\s+/ /gr) . "\n");
}

# The lines of the diary that are "done", "wrong" or "error", without that word.
sub diary
{
	my ($self, $kind) = @_;
	return slurp_file($self->{diary}) =~ /^$kind: (.*)$/mg;
}

sub _repeat
{
	my ($self, $pause, $connect, $step) = @_;
	my $parent = $$;
	return CdcBridge::Child->new(
		sub {
			my $session;
			while (getppid == $parent)
			{
				sleep rand 2 * $pause;
				next if eval { $self->$step($session //= $self->$connect); 1 };
				$self->_record("error: $@");
				undef $session;
				sleep 0.05;
			}
		});
}

# Starts the load: rate transactions and a tenth as many reads a second, and the chores in turn.
sub open    ## no critic (ProhibitBuiltinHomonyms)
{
	my ($self, %params) = @_;
	my @chores = @{ $self->{chores} = $params{chores} };
	my $chore  = sub {
		push @chores, shift @chores;
		$CHORE{ $chores[-1] }->($self);
		$self->_record("done: $chores[-1]");
	};
	$self->{children} = [
		(map { $self->_repeat(2 / $params{rate}, \&_source, \&_write) } 1 .. 2),
		$self->_repeat(4 / $params{rate},    \&_target, \&_read),
		$self->_repeat($params{chore_pause}, sub { 1 }, $chore)
	];
	return $self;
}

# Waits until a transaction that commits after the call has arrived.  $meanwhile is optional,
# and runs before each look at the target.
sub wait_for_progress
{
	my ($self, $meanwhile) = @_;
	my $ticks  = 'SELECT ticks FROM clock';
	my $goal   = poll_until('the source answers', sub { 1 + $self->_source->selectrow_array($ticks) });
	my ($target, $polls);
	my $outcome = poll_until(
		$self->direction . ' makes progress',
		sub {
			$meanwhile->() if $meanwhile;
			my $session = $target // $self->_target;
			undef $target;
			return 'arrived' if $session->selectrow_array($ticks) >= $goal;
			$target = $session;
			return if ++$polls < 15;
			my $status = $self->bridge->status;
			my $words  = join q{; }, grep { defined } @{$status}{qw(state waiting_on last_error hint)};
			return $status->{state} eq 'failed' ? $words : croak $words;
		});
	croak $self->direction . " has $outcome" if $outcome ne 'arrived';
	return;
}

sub _contents
{
	my ($session, $table) = @_;
	my $rows = $session->selectall_arrayref("SELECT * FROM $table", { Slice => {} });
	my $text = sub { my ($row) = @_; join q{ }, map { "$_=" . ($row->{$_} // 'NULL') } sort keys %{$row} };
	return [ sort map { $text->($_) } @{$rows} ];
}

sub close_and_check
{
	my ($self) = @_;
	my $name = $self->direction;
	poll_until(
		"$name has done each chore",
		sub {
			my %done = map { $_ => 1 } $self->diary('done');
			!grep { !$done{$_} } 'read', @{ $self->{chores} };
		});
	delete $self->{children};

	# Waits for the statements that the children had under way.
	my $source = $self->_source;
	$source->do($_) for 'BEGIN', 'UPDATE clock SET ticks = ticks + 1', 'UPDATE stock SET id = id', 'COMMIT';
	$self->bridge->sync;

	my %count;
	$count{$_}++ for $self->diary('done');
	note "$name: ", $source->selectrow_array('SELECT ticks FROM clock'), ' transactions, ',
	  join q{, }, map { "$count{$_} x $_" } sort keys %count;
	is(join("\n", $self->diary('wrong')), q{}, "$name: the reader and verify saw only whole transactions");
	is_deeply(_contents($self->_target, $_), _contents($source, $_), "$name: $_ ends equal") for @TABLES;
	return;
}

1;
