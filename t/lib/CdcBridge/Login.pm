package CdcBridge::Login;

=head1 NAME

CdcBridge::Login - tries a URL

=head1 SYNOPSIS

  is(login_errors($bridge, $url), '', 'the URL works');

Returns the errors that check_stream lists or raises, each with its hint.

=cut

use strict;
use warnings;

use Exporter qw(import);

our @EXPORT_OK = qw(login_errors);

sub login_errors
{
	my ($bridge, $url) = @_;
	my $errors = q{SELECT concat_ws(' ', message, hint) FROM cdc_bridge.check_stream($1)
	               WHERE severity = 'error'};
	return eval { join "\n", @{ $bridge->session->selectcol_arrayref($errors, undef, $url) } } // $@;
}

1;
