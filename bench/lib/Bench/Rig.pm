package Bench::Rig;

=head1 NAME

Bench::Rig - the benchmark's servers: a source, a PostgreSQL subscriber and the MySQL targets

=head1 DESCRIPTION

All servers sync to disk as they do by default. Only the sessions that make the load commit
asynchronously, so that a backlog is quick to make.

=cut

use strict;
use warnings;

use Carp        qw(croak);
use List::Util  qw(max);
use PostgreSQL::Test::Utils ();

use Bench::Measure qw(await_quiet);
use CdcBridge::Fixture;
use CdcBridge::MySQL;

my $SETTINGS = q{
fsync = on
shared_buffers = 1GB
max_wal_size = 16GB
checkpoint_timeout = 1h
max_locks_per_transaction = 512
};

sub new
{
	my ($class, $report, $scale, @servers) = @_;
	my %binary = (mysql => $ENV{MYSQLD}, mariadb => '/usr/sbin/mariadbd');
	my $self   = bless { report => $report, scale => $scale, servers => \@servers }, $class;

	for my $server (@servers)
	{
		my $binary = $binary{$server} // croak "SERVERS takes mysql and mariadb, not \"$server\"";
		$self->{mysql}{$server} = CdcBridge::MySQL->new(binary => $binary, durable => 1)->start;
	}
	$self->{source} =
	  CdcBridge::Fixture->new(mysql => 0, pg_conf => "$SETTINGS synchronous_commit = off");

	# The interval would otherwise delay the start of a subscription's worker.
	$self->{subscriber} = CdcBridge::Fixture->new(
		name    => 'subscriber',
		mysql   => 0,
		pg_conf => "$SETTINGS wal_retrieve_retry_interval = 20ms");
	return $self;
}

sub report     { my ($self) = @_; return $self->{report} }
sub source     { my ($self) = @_; return $self->{source} }
sub subscriber { my ($self) = @_; return $self->{subscriber} }
sub servers    { my ($self) = @_; return @{ $self->{servers} } }

sub scaled
{
	my ($self, $size) = @_;
	return max(1, int $size * $self->{scale});
}

sub description
{
	my ($self) = @_;
	my @processors = PostgreSQL::Test::Utils::slurp_file('/proc/cpuinfo') =~ /^processor\b/mg;
	my ($model) = PostgreSQL::Test::Utils::slurp_file('/proc/cpuinfo') =~ /^model name\s*: (.*)/m;
	return join q{, }, 'PostgreSQL ' . $self->source->value('SHOW server_version') =~ s/ .*//r,
	  (map { "$_ " . $self->{mysql}{$_}->version } $self->servers),
	  @processors . ' cores' . ($model ? " of $model" : q{}), "scale $self->{scale}";
}

# A fixture for a stream, not yet created, into a database of its own on that server.
sub target
{
	my ($self, $server) = @_;
	my $name = 'target' . ++$self->{targets};
	push @{ $self->{databases} }, $self->{mysql}{$server}->use_database($name);
	return $self->source->with(stream => $name, mysql => $self->{databases}[-1]);
}

sub check_equal
{
	my ($self, $target, %options) = @_;
	my @differences = $target->differences(checksum => 1, %options);
	croak "the target differs: @differences" if @differences;
	return;
}

# Keeps what earlier work has left to do, such as writes and purging, out of the measurement that follows.
sub settle
{
	my ($self) = @_;
	$self->source->sql('CHECKPOINT');
	PostgreSQL::Test::Utils::system_or_bail('sync', '--file-system', q{.});
	return await_quiet();
}

sub clear
{
	my ($self) = @_;
	$self->subscriber->sql('DROP SUBSCRIPTION IF EXISTS builtin');
	$_->reset for $self->subscriber, $self->source;
	$_->use_database(undef)->sql('DROP DATABASE IF EXISTS ' . $_->database)
	  for @{ delete $self->{databases} // [] };
	return;
}

1;
