package CdcBridge::Replica;

=head1 NAME

CdcBridge::Replica - a CdcBridge::MySQL that can replicate from another, in its own make's words

=head1 SYNOPSIS

  my $replica = CdcBridge::Replica->new(options => [CdcBridge::Replica->options])->start;
  $replica->follow($primary)->catch_up($primary);
  $replica->control('STOP', 'SQL_THREAD');
  $replica->set_filter(ignore_table => 'shop.t');    # an empty value removes it
  $replica->promote;

C<options> are those with which a server can be primary and replica. C<adopt> turns a
CdcBridge::MySQL into one of this class. The last argument of C<follow> and C<control> may name a
channel. C<gtids> are those of the server's binlog.

=cut

use strict;
use warnings;

use parent 'CdcBridge::MySQL';

use CdcBridge::Poll qw(poll_until);

sub options
{
	return qw(--loose-gtid-mode=ON --loose-enforce-gtid-consistency=ON --log-slave-updates
	  --binlog-row-metadata=FULL);
}

sub adopt
{
	my ($class, $server) = @_;
	return bless $server, $class;
}

sub _has_old_words
{
	my ($self) = @_;
	return $self->is_mariadb || $self->version =~ /^8[.]0[.]/;
}

sub clear_binlog
{
	my ($self) = @_;
	$self->sql($self->_has_old_words ? 'RESET MASTER' : 'RESET BINARY LOGS AND GTIDS');
	return $self;
}

sub gtids
{
	my ($self) = @_;
	return $self->sql($self->is_mariadb ? 'SELECT @@gtid_binlog_state' : 'SELECT @@gtid_executed');
}

sub _on_channel
{
	my ($self, $verb, $rest, $channel) = @_;
	$self->use_database(undef)->sql(
		 !defined $channel  ? "$verb $rest"
		: $self->is_mariadb ? "$verb '$channel' $rest"
		:                     "$verb $rest FOR CHANNEL '$channel'");
	return $self;
}

sub control
{
	my ($self, $verb, $rest, $channel) = @_;
	return $self->_on_channel($verb . ($self->_has_old_words ? ' SLAVE' : ' REPLICA'), $rest // q{}, $channel);
}

sub follow
{
	my ($self, $primary, $channel) = @_;
	my $settings = "TO MASTER_HOST = '127.0.0.1', MASTER_PORT = @{[ $primary->port ]}, MASTER_USER = 'bridge', "
	  . "MASTER_PASSWORD = 's3cret', "
	  . ($self->is_mariadb ? 'MASTER_USE_GTID = slave_pos' : 'MASTER_AUTO_POSITION = 1, GET_MASTER_PUBLIC_KEY = 1');

	$self->sql('SET GLOBAL gtid_slave_pos = @@gtid_current_pos') if $self->is_mariadb;
	$self->_on_channel($self->_has_old_words ? ('CHANGE MASTER', $settings) : ('CHANGE REPLICATION SOURCE', $settings =~ s/MASTER/SOURCE/gr),
		$channel);
	return $self->control('START', undef, $channel);
}

sub catch_up
{
	my ($self, $primary) = @_;
	my $query =
	  $self->is_mariadb
	  ? "SELECT MASTER_GTID_WAIT('@{[ $primary->sql('SELECT @@gtid_binlog_pos') ]}', 0) = 0"
	  : "SELECT GTID_SUBSET('@{[ $primary->gtids ]}', \@\@gtid_executed)";
	poll_until('the replica has caught up', sub { $self->sql($query) });
	return $self;
}

sub set_filter
{
	my ($self, $name, $value) = @_;
	my $list = $name =~ /wild/ && $value ne q{} ? "'$value'" : $value;
	$self->control('STOP');
	$self->sql($self->is_mariadb ? "SET GLOBAL replicate_$name = '$value'" : "CHANGE REPLICATION FILTER replicate_$name = ($list)");
	return $self->control('START');
}

sub promote
{
	my ($self, $channel) = @_;
	return $self->control('STOP', undef, $channel)->control('RESET', 'ALL', $channel);
}

1;
