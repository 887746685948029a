package CdcBridge::MySQL;

=head1 NAME

CdcBridge::MySQL - a throwaway MySQL or MariaDB server on loopback

=head1 SYNOPSIS

  my $mysql = CdcBridge::MySQL->new(options => ['--max-allowed-packet=1M'])->start;

  $mysql->url;                           # mysql://bridge:s3cret@127.0.0.1:PORT/shop
  $mysql->sql('SELECT 1, NULL');         # "1|NULL"; several statements are allowed
  $mysql->rows('SELECT ?', 1);           # ([1])
  $mysql->use_database('other')->sql(...);

  my $session = $mysql->session;         # a DBI handle, to hold locks or a snapshot
  $session->do('LOCK TABLES t WRITE');

  $mysql->freeze; $mysql->thaw;          # SIGSTOP, SIGCONT
  $mysql->crash;  $mysql->start;         # SIGKILL, then the same data and port
  $mysql->stop;                          # a clean shutdown
  $mysql->is_running;                    # false also if it has ended by itself
  $mysql->backup('old'); $mysql->restore('old');    # each restarts the server

MYSQLD names the binary; the default is MariaDB's. The server's defaults are awkward on purpose:
latin1, a time zone of +09:00 and a lax sql_mode. It writes a binlog and does not sync to disk;
C<< durable => 1 >> gives the server's own defaults with room for a benchmark instead. Options
given to C<start> hold for that run only.

Sessions log in as root over the socket, in UTC and utf8mb4, to database C<shop>. C<sql> and
C<rows> take and give UTF-8 bytes; a session's own methods work in characters, as DBI does.

=cut

use strict;
use warnings;

use Carp qw(croak);
use DBI;
use Digest::MD5 qw(md5_hex);
use Fcntl       qw(LOCK_EX);
use File::Basename qw(basename);
use File::Path  qw(remove_tree);
use IPC::Run    ();
use POSIX       qw(WNOHANG _exit);
use PostgreSQL::Test::Cluster ();
use PostgreSQL::Test::Utils   ();

use CdcBridge::Poll qw(poll_until timeout);

my @SMALL = qw(--innodb-buffer-pool-size=64M --loose-innodb-log-file-size=16M
  --loose-innodb-redo-log-capacity=32M --performance-schema=OFF --innodb-flush-method=nosync
  --innodb-flush-log-at-trx-commit=2 --innodb-doublewrite=0 --innodb-use-native-aio=0);
my @AWKWARD = qw(--character-set-server=latin1 --default-time-zone=+09:00 --sql-mode=
  --log-bin=binlog --binlog-format=ROW --sync-binlog=0 --loose-debug-no-sync);
my @ROOMY = qw(--innodb-buffer-pool-size=2G --loose-innodb-log-file-size=1G
  --loose-innodb-redo-log-capacity=1G);

my %running;    # the process that started each server, by the server's pid
my $servers = 0;

sub new
{
	my ($class, %params) = @_;
	my $test = basename($0) =~ s/[.]\w+$//r;
	my $self = bless {
		binary   => $params{binary} // $ENV{MYSQLD} // '/usr/sbin/mariadbd',
		options  => [ $params{durable} ? @ROOMY : (@SMALL, @AWKWARD), @{ $params{options} // [] } ],
		folder   => PostgreSQL::Test::Utils::tempdir_short(),
		port     => PostgreSQL::Test::Cluster::get_free_port(),
		database => 'shop',
		process  => {},    # shared with what use_database returns
	}, $class;
	$self->{logfile} = sprintf '%s/%s_mysql%d.log',
	  $PostgreSQL::Test::Utils::log_path, $test, ++$servers;    ## no critic (ProhibitPackageVars)
	$self->{version} = _run($self->{binary}, '--no-defaults', '--version');
	_run('cp', '-r', $self->_template, $self->data_dir);
	return $self;
}

sub port        { my ($self) = @_; return $self->{port} }
sub pid         { my ($self) = @_; return $self->{process}{pid} }
sub logfile     { my ($self) = @_; return $self->{logfile} }
sub database    { my ($self) = @_; return $self->{database} }
sub data_dir    { my ($self) = @_; return "$self->{folder}/data" }
sub socket_path { my ($self) = @_; return "$self->{folder}/socket" }
sub is_mariadb  { my ($self) = @_; return scalar $self->{version} =~ /MariaDB/ }
sub version     { my ($self) = @_; return ($self->{version} =~ /Ver\s+([\d.]+)/)[0] }

sub url
{
	my ($self, %part) = @_;
	%part = (user => 'bridge', password => 's3cret', %{$self}{qw(port database)}, %part);
	return "mysql://$part{user}:$part{password}\@127.0.0.1:$part{port}/$part{database}";
}

# The same server, seen through another database; undef for none.
sub use_database
{
	my ($self, $database) = @_;
	return bless { %{$self}, database => $database }, ref $self;
}

sub _run
{
	my @command = @_;
	my $output;
	IPC::Run::run(\@command, '<', \undef, '>&', \$output) or croak "@command failed: $output";
	return $output;
}

# MySQL starts only with the value that its data folder was initialised with.
sub _init_options
{
	my ($self) = @_;
	return grep { /^--lower-case-table-names/ } @{ $self->{options} };
}

# An initialised data folder, made once for each binary.
sub _template
{
	my ($self) = @_;
	my $folder = $ENV{MYSQL_TEMPLATES} // $self->{folder};
	my $template = "$folder/mysql-" . md5_hex($self->{version}, @SMALL, $self->_init_options);

	open my $lock, '>', "$template.lock" or croak "$template.lock: $!";
	flock $lock, LOCK_EX or croak "$template.lock: $!";
	$self->_initialise($template) if !-d $template;
	close $lock or croak "$template.lock: $!";
	return $template;
}

sub _initialise
{
	my ($self, $template) = @_;
	my @common = ('--no-defaults', "--datadir=$template.new", @SMALL, $self->_init_options);
	remove_tree("$template.new");
	if ($self->is_mariadb)
	{
		my $base = $self->{binary} =~ s{/s?bin/[^/]+$}{}r;
		_run("$base/bin/mariadb-install-db", @common, "--basedir=$base",
			qw(--auth-root-authentication-method=normal --skip-test-db --force));
	}
	else
	{
		_run($self->{binary}, @common, '--initialize-insecure');
		unlink "$template.new/auto.cnf";    # so that each copy gets its own UUID
	}
	rename "$template.new", $template or croak "$template: $!";
	return;
}

sub start
{
	my ($self, @options) = @_;
	croak 'MySQL is already running' if $self->pid;
	my @command = (
		qw(setpriv --pdeathsig KILL), $self->{binary},
		qw(--no-defaults --bind-address=127.0.0.1 --loose-mysqlx=0 --skip-name-resolve),
		"--port=$self->{port}", "--server-id=$self->{port}", "--tmpdir=$self->{folder}",
		'--datadir=' . $self->data_dir, '--socket=' . $self->socket_path,
		"--log-error=$self->{logfile}", @{ $self->{options} }, @options);

	my $pid = fork // croak "fork: $!";
	if (!$pid)
	{
		exec @command or _exit(127);
	}
	$running{$pid} = $$;
	$self->{process}{pid} = $pid;

	my $server = $self->use_database(undef);
	poll_until('MySQL accepts connections', sub { !$self->is_running || $server->session });
	croak 'MySQL did not start: ' . PostgreSQL::Test::Utils::slurp_file($self->logfile) if !$self->pid;
	$server->sql(
		q{CREATE USER bridge@'%' IDENTIFIED BY 's3cret'; GRANT ALL ON *.* TO bridge@'%';
		  CREATE DATABASE shop}) if !$self->{process}{starts}++;
	return $self;
}

# A variable of SHOW GLOBAL STATUS.
sub counter
{
	my ($self, $name) = @_;
	return ($self->rows("SHOW GLOBAL STATUS LIKE '$name'"))[0][1];
}

sub is_running
{
	my ($self) = @_;
	delete $running{ delete $self->{process}{pid} } if $self->pid && waitpid $self->pid, WNOHANG;
	return defined $self->pid;
}

sub _signal
{
	my ($self, $signal) = @_;
	kill $signal, $self->pid // croak 'MySQL is not running';
	return $self;
}

sub _end
{
	my ($self, $signal) = @_;
	$self->_signal($signal)->thaw if $self->pid;
	poll_until('MySQL has ended', sub { !$self->is_running });
	return $self;
}

sub freeze { my ($self) = @_; return $self->_signal('STOP') }
sub thaw   { my ($self) = @_; return $self->_signal('CONT') }
sub stop   { my ($self) = @_; return $self->_end('TERM') }
sub crash  { my ($self) = @_; return $self->_end('KILL') }

sub restart
{
	my ($self, @options) = @_;
	return $self->stop->start(@options);
}

sub backup
{
	my ($self, $name) = @_;
	$self->stop;
	_run('cp', '-r', $self->data_dir, "$self->{folder}/backup-$name");
	return $self->start;
}

sub restore
{
	my ($self, $name) = @_;
	$self->crash;
	remove_tree($self->data_dir);
	_run('cp', '-r', "$self->{folder}/backup-$name", $self->data_dir);
	return $self->start;
}

sub session
{
	my ($self, %attributes) = @_;
	my $session = DBI->connect(
		'dbi:MariaDB:database=' . ($self->{database} // q{}),
		'root', q{},
		{
			mariadb_socket           => $self->socket_path,
			mariadb_multi_statements => 1,
			mariadb_read_timeout     => timeout(),
			RaiseError               => 1,
			PrintError               => 0,
			AutoInactiveDestroy      => 1,
			%attributes
		});
	$session->do(q{SET time_zone = '+00:00', sql_mode = 'STRICT_ALL_TABLES'});
	return $session;
}

# The rows of all the statements' results.
sub rows
{
	my ($self, @statement) = @_;
	utf8::decode($_) for grep { defined } @statement;
	my ($sql, @values) = @statement;
	my $session = $self->session;
	my $query   = $session->prepare($sql);
	my @rows;

	$query->execute(@values);
	while (1)
	{
		push @rows, @{ $query->fetchall_arrayref } if $query->{NUM_OF_FIELDS};
		last if !$query->more_results;
	}
	for my $row (@rows)
	{
		utf8::encode($_) for grep { utf8::is_utf8($_) } @{$row};
	}
	return @rows;
}

sub sql
{
	my ($self, @statement) = @_;
	my @lines = map { join '|', map { $_ // 'NULL' } @{$_} } $self->rows(@statement);
	return join "\n", @lines;
}

END
{
	local $? = 0;    # keeps the exit status from waitpid
	for my $pid (grep { $running{$_} == $$ } keys %running)
	{
		kill 'KILL', $pid;
		waitpid $pid, 0;
	}
}

1;
