# make, make install, make installcheck    as for any extension
# make test [TESTS=t/x.pl] [ASSERT=1]      all tests, on throwaway servers; also SANITIZE=1
# make matrix [PAIRINGS='17:8.0']          the core tests, on each supported version
# make torture [SEED=1] [FAULTS=1000] [MINUTES=60] [KINDS=disk]
# make soak [MINUTES=60]
# make demo [KEEP=1]                       replicates a database under load
# make bench [ONLY=a,b] [SERVERS=mysql] [SCALE=0.1] [ROUNDS=3]
# make dist, make deb                      packages of the last commit
# make fuzz [SECONDS_TO_RUN=60]            the binlog parser, under libFuzzer
# make lint [FILES=src/x.c]
#
# PG_CONFIG names the PostgreSQL to build for, MYSQL_CONFIG the client library to link, and MYSQLD
# the server that the tests start.

EXTENSION = cdc_bridge
EXTVERSION = 0.2.0
MODULE_big = cdc_bridge
OBJS := $(patsubst %.c,%.o,$(sort $(shell find src -name '*.c')))
INSTALL_SQL = sql/$(EXTENSION)--$(EXTVERSION).sql
UPGRADE_SQL = sql/$(EXTENSION)--0.1.0--$(EXTVERSION).sql
DATA_built = $(INSTALL_SQL) $(UPGRADE_SQL)
REGRESS = $(sort $(basename $(notdir $(wildcard expected/*.out))))
TAP_TESTS = 1
EXTRA_CLEAN = $(OBJS:.o=.d) build

PG_CONFIG ?= pg_config
MYSQL_CONFIG ?= mysql_config
export PG_CONFIG MYSQL_CONFIG

# The library is linked by its path: a search for -lmysqlclient would look in PostgreSQL's folders
# first, and on Debian find Connector/C there.
MYSQL_LIBS = $(shell $(MYSQL_CONFIG) --libs)
MYSQL_LIBDIR = $(shell $(MYSQL_CONFIG) --variable=pkglibdir)
MYSQL_LIBRARY = $(MYSQL_LIBDIR)/$(patsubst -l%,lib%.so,$(firstword $(filter -l%,$(MYSQL_LIBS))))
MYSQL_RPATH = $(addprefix -Xlinker -rpath=,$(filter-out /lib% /usr/lib%,$(MYSQL_LIBDIR)))
MYSQL_INCLUDE = $(shell $(MYSQL_CONFIG) --include)

PG_CPPFLAGS = -Isrc -DCDC_BRIDGE_VERSION='"$(EXTVERSION)"'
PG_CFLAGS = -pthread -fno-semantic-interposition -Wno-declaration-after-statement -MMD -MP
SHLIB_LINK = $(MYSQL_LIBRARY) $(MYSQL_RPATH) -lcurl -lz -lzstd -pthread \
	-Wl,--version-script=src/exports.map
ifdef SANITIZE
PG_CFLAGS += -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
endif
override with_llvm = no

# The goals that install packages must work before PostgreSQL is there.
PGXS := $(wildcard $(shell $(PG_CONFIG) --pgxs 2>/dev/null))
ifdef PGXS
include $(PGXS)
else
all install installcheck:
	$(error $(PG_CONFIG) names no PostgreSQL with server headers: run scripts/setup, or set PG_CONFIG)
endif

# A PostgreSQL from conda-forge has its compiler beside it.
export PATH := $(PATH)$(addprefix :,$(bindir))
PROVE_FLAGS += -I t/lib

# A server without assertions runs an extension that has them.  Files that include none of
# PostgreSQL's headers use assert().
override CPPFLAGS += $(if $(ASSERT),-DUSE_ASSERT_CHECKING -UNDEBUG,-DNDEBUG)
src/mysql/%.o: private CPPFLAGS += $(MYSQL_INCLUDE)

ROUTINES = $(sort $(wildcard sql/routines/*.sql))
$(INSTALL_SQL): $(sort $(wildcard sql/tables/*.sql)) $(ROUTINES)
	cat $^ >$@
$(UPGRADE_SQL): $(sort $(wildcard sql/upgrade/*.sql)) $(ROUTINES)
	cat $^ >$@

# Rewritten only when its text changes, which rebuilds everything.
BUILT_WITH = $(CC) $(CFLAGS) $(includedir_server) $(MYSQL_LIBRARY) $(EXTVERSION) $(ASSERT)
build/settings: FORCE
	@mkdir -p $(@D)
	@echo '$(BUILT_WITH)' | cmp -s - $@ || echo '$(BUILT_WITH)' >$@

$(shlib): src/exports.map
$(OBJS): build/settings
-include $(OBJS:.o=.d)

test:
	@scripts/setup test
	@scripts/sandbox prove --timer --jobs $(or $(JOBS),$(shell nproc)) $(or $(TESTS),t/*.pl)

matrix:
	@scripts/matrix $(PAIRINGS)

torture:
	@scripts/setup test
	@FAULTS=$(or $(FAULTS),1000) scripts/sandbox prove --verbose t/040_torture.pl

soak:
	@scripts/setup test
	@scripts/sandbox prove --verbose t/long/soak.pl

demo:
	@scripts/setup demo
	@scripts/sandbox perl scripts/demo.pl

bench:
	@scripts/setup bench
	@scripts/bench

fuzz:
	@scripts/setup fuzz
	@scripts/fuzz $(SECONDS_TO_RUN)

dist:
	@scripts/setup dist
	@git archive --prefix=$(EXTENSION)-$(EXTVERSION)/ --output=$(EXTENSION)-$(EXTVERSION).zip HEAD
	@echo $(EXTENSION)-$(EXTVERSION).zip

deb:
	@scripts/setup deb
	@scripts/deb

lint:
	@scripts/setup lint
	@$(MAKE) --no-print-directory lint-installed

# A second run of make, which sees a PostgreSQL that was only just installed.
lint-installed:
	@CC='$(CC)' CFLAGS='$(filter-out -M%,$(CFLAGS))' scripts/lint $(FILES) -- \
		$(subst -I/,-isystem /,$(CPPFLAGS) $(MYSQL_INCLUDE))

.PHONY: FORCE test matrix torture soak demo bench fuzz dist deb lint lint-installed
