package Bench::FromMySQL;

=head1 NAME

Bench::FromMySQL - a MySQL source with sysbench's tables, for the scenarios of that direction

=head1 DESCRIPTION

The target is the rig's subscriber. The source is a server of its own, because those of the rig
need not write a binlog.

=cut

use strict;
use warnings;

use Carp     qw(croak);
use Exporter qw(import);

use PostgreSQL::Test::Utils qw(system_or_bail);

use CdcBridge::FromMySQL;

our @EXPORT_OK = qw(check_target mysql_server stream_from sysbench);

sub mysql_server
{
	my ($server) = @_;
	return CdcBridge::MySQL->new(
		binary  => $server eq 'mysql' ? $ENV{MYSQLD} : '/usr/sbin/mariadbd',
		durable => 1,
		options => [qw(--log-bin=binlog --binlog-format=ROW --binlog-row-metadata=FULL)])->start;
}

sub stream_from
{
	my ($rig, $mysql) = @_;
	return bless $rig->subscriber->with(mysql => $mysql), 'CdcBridge::FromMySQL';
}

sub sysbench
{
	my ($mysql, @arguments) = @_;
	return system_or_bail(
		qw(sysbench oltp_write_only --db-driver=mysql --mysql-user=root --mysql-db=shop --time=0 --rand-seed=1),
		'--mysql-socket=' . $mysql->socket_path, @arguments);
}

sub check_target
{
	my ($target) = @_;
	my @differences = $target->differences(checksum => 1);
	croak "the target differs: @differences" if @differences;
	return;
}

1;
