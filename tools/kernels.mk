# Builds programs that link with the kernels and need no server:
#
#   make -f tools/kernels.mk build/kernels/native/test/kernel/test_NAME
#
# Another compiler, or other EXTRA_FLAGS, goes with another FLAVOR.

FLAVOR = native
OUTPUT = build/kernels/$(FLAVOR)

# The code-generation flags are those that the extension gives its kernels.
FLAGS = -std=gnu11 -O3 -g -fwrapv -fno-strict-aliasing -Wall -Isrc $(EXTRA_FLAGS)

HEADERS = $(wildcard src/kernel/*.h test/kernel/*.h bench/kernels/*.h)
KERNELS = $(patsubst %.c,$(OUTPUT)/%.o,$(wildcard src/kernel/*.c))
BENCHMARKS = $(patsubst %.c,$(OUTPUT)/%,$(wildcard bench/kernels/$(KERNEL)*.c))

.SECONDARY:
.DELETE_ON_ERROR:

$(OUTPUT)/%.o: %.c $(HEADERS)
	@mkdir -p $(@D)
	$(CC) $(FLAGS) $(CPPFLAGS) -c $< -o $@

$(OUTPUT)/%: $(OUTPUT)/%.o $(KERNELS)
	$(CC) $(FLAGS) $^ -lm -pthread -o $@

.PHONY: benchmarks
benchmarks: $(BENCHMARKS)
	@for program in $^; do echo "== $${program##*/}"; $$program || exit; done
