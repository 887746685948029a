package CdcBridge::Fixture;

=head1 NAME

CdcBridge::Fixture - PostgreSQL set up for the bridge, a MySQL server, and one stream between them

=head1 SYNOPSIS

  use CdcBridge::Fixture;

  my $bridge = CdcBridge::Fixture->new;    # database src, stream s, MySQL database shop
  $bridge->sql('CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)');
  $bridge->create_stream(tables => ['t'], options => { workers => 2 });
  $bridge->is_equal('the row is copied');
  is($bridge->mysql->sql('SELECT id FROM t'), '1', 'it has its key');
  $bridge->reset;                          # empty databases for the next case

All strings are UTF-8 bytes, as in PostgreSQL's own tests: do not C<use utf8>.

=head1 METHODS

  new(%params)          pg_conf => 'more settings', initdb => [arguments], name => 'node name',
                        install_path => 'the prefix of another PostgreSQL',
                        mysql => { parameters of CdcBridge::MySQL }, or 0 for no MySQL
  pg, mysql, url        the PostgreSQL::Test::Cluster, the CdcBridge::MySQL and its URL
  with(%names)          the same servers through another stream, database, mysql_database or pg
  reset($clauses)       drops streams and both databases, and creates them with the extension;
                        the clauses go to PostgreSQL's CREATE DATABASE

  sql($script)          runs psql and returns its output; dies on an error
  error($script)        psql's error output, with SQLSTATEs and hints; empty on success
  rows($sql, @values)   rows as hashes, with $1, $2... bound
  value($sql, @values)  the first column of the first row
  session(%attributes)  a DBI handle, to hold locks, snapshots or transactions
  pgbench(@arguments)   starts pgbench; returns an IPC::Run harness to finish or kill_kill
  pgbench_tables($n)    creates pgbench's tables at that scale

  create_stream(%args)  create_stream's arguments by name, all optional
  call($function, @v)   calls cdc_bridge.function(stream, @v); a hash is passed as JSON
  sync                  wait_for_sync, with the tests' timeout
  status                the stream's row of stream_status
  table_status($name)   a table's row of table_status
  wait_for_state(@any)  waits for one of these states; returns the status
  wait_for_failure      waits for the state "failed"; returns the error and the hint as one text
  wait_until($sql, @v)  waits until a query returns a true value; returns it
  pid_of($kind)         a worker, copier, supervisor or launcher of the database, or undef
  worker_pid            waits for the database's worker
  differences(%opts)    see CdcBridge::Compare
  is_equal($name, %o)   a test that syncs and then finds no differences

=cut

use strict;
use warnings;

use Carp qw(croak);
use Cpanel::JSON::XS;
use DBI;
use IPC::Run ();
use PostgreSQL::Test::Cluster;
use Test::More;

use CdcBridge::Compare ();
use CdcBridge::MySQL;
use CdcBridge::Poll qw(poll_until timeout);

my $SETTINGS = q{
shared_preload_libraries = 'cdc_bridge'
wal_level = logical
max_wal_senders = 10
max_replication_slots = 20
max_worker_processes = 24
max_prepared_transactions = 10
shared_buffers = 32MB
log_statement = none
log_line_prefix = '%m [%p] %b '
};

# Shows why a test died, which would otherwise be in its log only.
$SIG{__DIE__} //= sub { diag("died: @_") if !($^S // 1) };    ## no critic (LocalizedPunctuationVars)

sub new
{
	my ($class, %params) = @_;
	my $self = bless { stream => 's', database => 'src' }, $class;

	my $pg = $self->{pg} =
	  PostgreSQL::Test::Cluster->new($params{name} // 'source', install_path => $params{install_path});
	$pg->init(extra => [ qw(--encoding=UTF8 --locale=C.UTF-8), @{ $params{initdb} // [] } ]);
	$pg->append_conf('postgresql.conf', $SETTINGS);
	IPC::Run::run([ $pg->installed_command('postgres'), '--describe-config' ],
		'>', \my $known_settings);
	$pg->append_conf('postgresql.conf', q{output_plugin_libraries = 'pgoutput, test_decoding, cdc_bridge'})
	  if $known_settings =~ /^output_plugin_libraries/m;
	$pg->append_conf('postgresql.conf', $params{pg_conf} // q{});
	$pg->start;

	my $mysql = $params{mysql} // {};
	$self->{mysql} = CdcBridge::MySQL->new(%{$mysql})->start if $mysql;
	return $self->reset;
}

sub pg       { my ($self) = @_; return $self->{pg} }
sub mysql    { my ($self) = @_; return $self->{mysql} }
sub stream   { my ($self) = @_; return $self->{stream} }
sub database { my ($self) = @_; return $self->{database} }
sub url      { my ($self, %parts) = @_; return $self->mysql->url(%parts) }

sub with
{
	my ($self, %names) = @_;
	$names{mysql} = $self->mysql->use_database($names{mysql_database}) if $names{mysql_database};
	return bless { %{$self}, %names }, ref $self;
}

sub reset    ## no critic (ProhibitBuiltinHomonyms)
{
	my ($self, $clauses) = @_;
	my $admin = $self->with(database => 'postgres');
	my $name  = $self->database;

	if ($admin->value('SELECT true FROM pg_database WHERE datname = $1', $name))
	{
		$self->sql('SELECT cdc_bridge.drop_stream(name) FROM cdc_bridge.streams')
		  if $self->value(q{SELECT to_regclass('cdc_bridge.streams')});
		$admin->sql(qq{DROP DATABASE "$name" WITH (FORCE)});
	}
	$admin->sql(qq{CREATE DATABASE "$name" TEMPLATE template0 } . ($clauses // q{}));
	$self->sql('CREATE EXTENSION cdc_bridge');

	if ($self->mysql)
	{
		my $target = $self->mysql->database;
		$self->mysql->use_database(undef)
		  ->sql("DROP DATABASE IF EXISTS `$target`; CREATE DATABASE `$target`");
	}
	return $self;
}

sub _connstr
{
	my ($self) = @_;
	return $self->pg->connstr($self->database) . ' client_encoding=UTF8';
}

sub sql
{
	my ($self, $script, %params) = @_;
	return $self->pg->safe_psql($self->database, $script, connstr => $self->_connstr, %params);
}

sub error
{
	my ($self, $script) = @_;
	my ($failed, undef, $said) = $self->pg->psql(
		$self->database, $script,
		connstr      => $self->_connstr,
		extra_params => ['--set=VERBOSITY=verbose']);
	return $failed ? $said : q{};
}

sub session
{
	my ($self, %attributes) = @_;
	return DBI->connect(
		'dbi:Pg:' . $self->_connstr,
		q{}, q{},
		{
			RaiseError                => 1,
			PrintError                => 0,
			PrintWarn                 => 0,
			AutoInactiveDestroy       => 1,
			pg_enable_utf8            => 0,
			pg_placeholder_dollaronly => 1,
			%attributes
		});
}

sub rows
{
	my ($self, $sql, @values) = @_;
	return @{ $self->session->selectall_arrayref($sql, { Slice => {} }, @values) };
}

sub value
{
	my ($self, $sql, @values) = @_;
	return ($self->session->selectrow_array($sql, undef, @values))[0];
}

sub pgbench
{
	my ($self, @arguments) = @_;
	return IPC::Run::start([ 'pgbench', @arguments, $self->_connstr ], '<', \undef);
}

sub pgbench_tables
{
	my ($self, $scale) = @_;
	$self->pgbench(qw(--initialize --quiet --init-steps=dtGvp), "--scale=$scale")->finish
	  or croak 'pgbench could not create its tables';
	return $self;
}

sub _call
{
	my ($self, $function, $placeholders, @values) = @_;
	return $self->value("SELECT cdc_bridge.$function(" . join(q{, }, @{$placeholders}) . ')',
		map { ref eq 'HASH' ? Cpanel::JSON::XS->new->encode($_) : $_ } @values);
}

sub call
{
	my ($self, $function, @values) = @_;
	return $self->_call($function, [ map { "\$$_" } 1 .. @values + 1 ], $self->stream, @values);
}

sub create_stream
{
	my ($self, %arguments) = @_;
	$arguments{name} //= $self->stream;
	$arguments{url}  //= $self->url;
	my @names = sort keys %arguments;
	$self->_call('create_stream', [ map { "$names[$_ - 1] => \$$_" } 1 .. @names ],
		@arguments{@names});
	return $self;
}

sub sync
{
	my ($self) = @_;
	$self->call('wait_for_sync', timeout() . 's');
	return $self;
}

sub status
{
	my ($self) = @_;
	return ($self->rows('SELECT * FROM cdc_bridge.stream_status WHERE name = $1', $self->stream))[0];
}

sub table_status
{
	my ($self, $table) = @_;
	my @rows = $self->rows(
		'SELECT * FROM cdc_bridge.table_status
		 WHERE stream = $1 AND to_regclass(table_name::text) = to_regclass($2)',
		$self->stream, $table);
	return $rows[0];
}

sub wait_for_state
{
	my ($self, @states) = @_;
	return poll_until(
		'the stream is ' . join(' or ', @states),
		sub {
			my $status = $self->status;
			return $status if grep { $_ eq $status->{state} } @states;
			croak "it is $status->{state}: " . ($status->{last_error} // 'no error');
		});
}

sub wait_for_failure
{
	my ($self) = @_;
	return join q{ }, grep { defined } @{ $self->wait_for_state('failed') }{qw(last_error hint)};
}

sub wait_until
{
	my ($self, $sql, @values) = @_;
	return poll_until($sql, sub { $self->value($sql, @values) });
}

sub pid_of
{
	my ($self, $kind) = @_;
	return $self->value(
		q{SELECT pid FROM pg_stat_activity
		  WHERE backend_type = $1 AND (datname = current_database() OR $1 ~ 'launcher')},
		"cdc_bridge $kind");
}

sub worker_pid
{
	my ($self) = @_;
	return poll_until('a worker runs', sub { $self->pid_of('worker') });
}

sub differences
{
	my ($self, %options) = @_;
	return CdcBridge::Compare::differences($self->session, $self->mysql->session, %options);
}

sub is_equal
{
	my ($self, $name, %options) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;    ## no critic (ProhibitPackageVars)
	my $found = eval { join "\n", $self->sync->differences(%options) } // $@;
	return is($found, q{}, $name);
}

1;
