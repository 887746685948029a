EXTENSION = cdc_bridge
VERSION = 0.1.0
MODULE_big = cdc_bridge
OBJS = $(patsubst %.c,%.o,$(sort $(shell find src -name '*.c')))
DATA_built = sql/$(EXTENSION)--$(VERSION).sql

PG_CONFIG ?= pg_config
MYSQL_CONFIG ?= mysql_config

PG_CPPFLAGS = -Isrc -DCDC_BRIDGE_VERSION='"$(VERSION)"'
PG_CFLAGS = -pthread -Wno-declaration-after-statement -MMD
SHLIB_LINK = $(shell $(MYSQL_CONFIG) --libs) -lcurl -pthread
override with_llvm = no

PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)

src/mysql/%.o: CPPFLAGS += $(shell $(MYSQL_CONFIG) --include)

$(DATA_built): $(sort $(wildcard sql/parts/*.sql))
	cat $^ </dev/null >$@

-include $(OBJS:.o=.d)
