# Targets for working on join_accel; docs/development.md describes them.

DEVELOPER_TARGETS = test test-all test-sanitize test-ports test-packages coverage fuzz \
	fuzz-slowness soak lint format demo bench bench-tpch bench-limits bench-kernels \
	bench-manual dist deb
.PHONY: $(DEVELOPER_TARGETS)

export PG_CONFIG

# Text as one word of the shell.
quote = '$(subst ','\'',$1)'

# The Python environment that tools/setup.sh fills, unless another is given.
export VENV
IN_VENV = PATH=$(call quote,$(or $(VENV),$(CURDIR)/build/venv)/bin):"$$PATH"
VENV_PYTHON = $(IN_VENV) python
PYTEST = $(VENV_PYTHON) -m pytest

# Exported, it would be expanded by make.
unexport FILTER
QUOTED_FILTER = $(if $(value FILTER),$(call quote,$(value FILTER)))
SELECTED_TESTS = $(if $(QUOTED_FILTER),-k $(QUOTED_FILTER)) $(ARGS)

test:
	@tools/setup.sh server test
	@$(PYTEST) $(SELECTED_TESTS)

test-all:
	@tools/test-versions.sh $(or $(VERSIONS),15 16 17 18)

test-sanitize:
	@tools/setup.sh server test
	@JOIN_ACCEL_INSTRUMENT=sanitize CC=gcc $(PYTEST) $(SELECTED_TESTS)

test-ports:
	@tools/setup.sh server test ports
	@$(PYTEST) -m ports $(SELECTED_TESTS)

test-packages:
	@tools/setup.sh server test git clients
	@$(PYTEST) -m packages $(SELECTED_TESTS)

coverage:
	@tools/setup.sh server test
	@rm -rf build/coverage
	@JOIN_ACCEL_INSTRUMENT=coverage CC=gcc $(PYTEST) $(SELECTED_TESTS); status=$$?; \
		$(VENV_PYTHON) -m tools.coverage_report && exit $$status

fuzz:
	@tools/setup.sh server test
	@$(VENV_PYTHON) -m test.fuzz $(ARGS)

fuzz-slowness:
	@tools/setup.sh server test
	@$(VENV_PYTHON) -m test.slowness $(ARGS)

soak:
	@tools/setup.sh server test
	@$(VENV_PYTHON) -m test.soak $(ARGS)

lint:
	@tools/setup.sh server lint
	@$(IN_VENV) tools/lint.sh

format:
	@tools/setup.sh lint
	@$(IN_VENV) tools/lint.sh --fix

demo:
	@tools/setup.sh server cluster
	@$(VENV_PYTHON) -m bench.demo

bench:
	@tools/setup.sh server bench
	@$(VENV_PYTHON) -m bench.workloads $(QUOTED_FILTER) $(ARGS)

bench-tpch:
	@tools/setup.sh server bench
	@$(VENV_PYTHON) -m bench.tpch $(ARGS)

bench-limits:
	@tools/setup.sh server bench
	@$(VENV_PYTHON) -m bench.limits $(ARGS)

bench-kernels:
	@tools/setup.sh compiler
	@$(MAKE) -s -f tools/kernels.mk benchmarks

# The commands in the manual call make too, and must not inherit this filter.
bench-manual:
	@tools/setup.sh server bench
	@env -u MAKEFLAGS -u FILTER -u ARGS $(VENV_PYTHON) -m bench.manual $(QUOTED_FILTER)

dist:
	@tools/setup.sh git
	@mkdir -p build
	git archive --prefix=join_accel-$(EXTVERSION).0/ -o build/join_accel-$(EXTVERSION).0.zip HEAD

deb:
	@tools/setup.sh server
	@tools/build-deb.sh $(EXTVERSION).0
