EXTENSION = join_accel
MODULE_big = join_accel

# Where this file is, so that "make -f" builds outside the source tree.
ROOT := $(patsubst %/,%,$(dir $(firstword $(MAKEFILE_LIST))))
EXTVERSION := $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" $(ROOT)/join_accel.control)

SOURCES := $(sort $(wildcard $(ROOT)/src/*.c $(ROOT)/src/*/*.c $(ROOT)/src/*/*/*.c))
HEADER_FILES := $(wildcard $(ROOT)/src/*.h $(ROOT)/src/*/*.h $(ROOT)/src/*/*/*.h)
OBJS = $(SOURCES:$(ROOT)/%.c=%.o)
DATA = $(patsubst $(ROOT)/%,%,$(wildcard $(ROOT)/sql/join_accel--*.sql))

# Symbols are hidden on every version; PostgreSQL does so itself only from 16.
PG_CPPFLAGS = -I$(ROOT)/src -DJOIN_ACCEL_VERSION='"$(EXTVERSION)"' \
	-DPGDLLEXPORT='__attribute__((visibility("default")))'
PG_CFLAGS = -std=gnu11 -fvisibility=hidden -fno-plt

# Nothing here is worth inlining into JIT-compiled expressions.
override with_llvm = no

REGRESS = $(basename $(notdir $(filter-out $(DATA:%=$(ROOT)/%),$(wildcard $(ROOT)/sql/*.sql))))
ISOLATION = $(basename $(notdir $(wildcard $(ROOT)/test/isolation/specs/*.spec)))
ISOLATION_OPTS = --inputdir=$(ROOT)/test/isolation --load-extension=join_accel

PG_CONFIG ?= pg_config

.DEFAULT_GOAL := all
include $(ROOT)/tools/developer.mk

# The developer's targets install PGXS when it is missing, so they do without it.
ifneq ($(filter-out $(DEVELOPER_TARGETS),$(or $(MAKECMDGOALS),all)),)
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)

ifeq ($(filter 15 16 17 18 19,$(MAJORVERSION)),)
$(error join_accel needs PostgreSQL 15 to 19, but $(PG_CONFIG) is of $(MAJORVERSION); set PG_CONFIG)
endif

# Only sources come from the tree: objects there may be for another PostgreSQL.
VPATH =
vpath %.c $(ROOT)
vpath %.sql $(ROOT)
vpath %.control $(ROOT)

$(OBJS): $(HEADER_FILES) | object-directories
$(filter src/kernel/% src/storage/heap/deform% src/storage/heap/reader.o,$(OBJS)): override CFLAGS += -O3

.PHONY: object-directories
object-directories:
	@mkdir -p $(sort $(dir $(OBJS)))
endif
