# shellcheck shell=bash
# What the scripts share.  Sourcing this file changes to the project's root.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit

is_root() {
	((EUID == 0))
}

pg_path() {
	"${PG_CONFIG:-pg_config}" "--$1"
}

# Prints what to put before a command with sanitizers: those of older compilers cannot start under a
# new kernel's address randomisation.
sanitizer_launcher() {
	if setarch -R true 2>/dev/null; then echo setarch -R; fi
}

# Root runs the servers as another user, who cannot look into root's home.
cache_folder() {
	if is_root; then
		echo /var/cache/cdc_bridge
	else
		echo "${XDG_CACHE_HOME:-$HOME/.cache}/cdc_bridge"
	fi
}
