package CdcBridge::Certificate;

=head1 NAME

CdcBridge::Certificate - throwaway certificates

=head1 SYNOPSIS

  make_certificate($dir, 'authority');    # $dir/authority.pem and $dir/authority.key
  make_certificate($dir, 'server', 'authority', 'subjectAltName=DNS:localhost');

=cut

use strict;
use warnings;

use Carp     qw(croak);
use Exporter qw(import);
use IPC::Run ();

our @EXPORT_OK = qw(make_certificate);

sub make_certificate
{
	my ($dir, $name, $issuer, @extensions) = @_;
	my @signing = $issuer ? ('-CA', "$dir/$issuer.pem", '-CAkey', "$dir/$issuer.key") : ();
	push @extensions, 'basicConstraints=CA:' . ($issuer ? 'FALSE' : 'TRUE');
	my @command = (
		qw(openssl req -x509 -config /dev/null -nodes -days 2),
		qw(-newkey ec -pkeyopt ec_paramgen_curve:P-256),
		'-subj', "/CN=$name", '-keyout', "$dir/$name.key", '-out', "$dir/$name.pem",
		@signing, map { ('-addext', $_) } @extensions);
	my $output;
	IPC::Run::run(\@command, '>&', \$output) or croak $output;
	return;
}

1;
