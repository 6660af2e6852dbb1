PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
INSTALLED := $(VENV)/.installed
READY := $(VENV)/.tools-installed
INSTALL := $(BIN)/python -m uv --quiet pip install --python $(BIN)/python --compile-bytecode --constraints constraints.txt --editable
EXERCISES ?= . exercises/sweep exercises/opgraph exercises/value
PORTABLE := probe project/test_private_copies.py sandbox/test_sandbox.py solution/test_confirmation.py suite/test_like_pytest.py suite/test_tracer.py

# Where this is set, each of the many pytest processes rewrites Hypothesis and the tests anew, which takes a second.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow test-portable test-soak test-windows lint docs verify mutmut wheel self-mutation bench compiled

demo: $(INSTALLED)
	@$(BIN)/mutagrade matrix M06.1 --only 's0*' --tests tests/contract/test_course.py
	@printf '\nA wrong solution, examples/preorder.py:\n'
	@$(BIN)/mutagrade check M06.1 examples/preorder.py; test $$? -eq 1

# More workers than cores fill the time that tests wait.
test: compiled
	$(BIN)/pytest -q -n 3 --dist worksteal
	cd exercises/sweep && $(BIN)/pytest -q
	cd exercises/opgraph && $(BIN)/pytest -q
	cd exercises/value && $(BIN)/pytest -q

# Each file goes to one worker, so that its shared fixtures are built once.
test-slow: compiled
	$(BIN)/pytest -q -n 4 --dist loadfile -m 'slow and not soak'

# The tests of what differs between versions of Python: forks, tracing, imports and the sandbox.
test-portable: compiled
	$(BIN)/pytest -q tests/contract $(addprefix tests/harness/,$(PORTABLE))

# Three tests need gVisor's runsc, and are skipped without it.
test-soak: compiled
	$(BIN)/pytest -q -n 3 --dist worksteal -m soak
	$(MAKE) mutmut
	$(BIN)/mutagrade verify --seeds 20

# Needs wine and micromamba. MUTAGRADE_WINDOWS keeps Windows Python between runs; ONLY picks tests by name.
test-windows: export MUTAGRADE_WINDOWS ?= .venv-windows
test-windows: $(READY)
	PYTHON=$(BIN)/python .ci/windows_python
	$(BIN)/pytest -q tests/windows -k '$(ONLY)'

# A .pyi hides the .py beside it from mypy, so each reference is also named by itself.
# The exercises share mypy's cache, which tells their equally named files apart only by whole paths.
lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy impl/graph.py
	for each in exercises/sweep:sweep exercises/opgraph:opgraph exercises/value:value mutagrade/template:runs; do \
		(cd $${each%:*} && export MYPY_CACHE_DIR=$(abspath .mypy_cache) \
			&& $(BIN)/mypy --strict $$PWD/impl $$PWD/strategies && $(BIN)/mypy --strict $$PWD/impl/$${each#*:}.py) || exit 1; \
	done
	$(BIN)/lint-imports

docs: $(READY)
	$(BIN)/python docs/generate.py

verify: $(READY)
	$(BIN)/mutagrade verify $(ONLY) --seeds 1

mutmut: $(READY)
	for exercise in $(EXERCISES); do (cd $$exercise && $(BIN)/python $(abspath .ci/mutmut_gate.py)) || exit 1; done

wheel: $(READY)
	PYTHON=$(BIN)/python .ci/check_install

self-mutation: $(READY)
	$(BIN)/python .ci/self_mutation.py

bench: compiled
	$(BIN)/python -m benchmarks $(ONLY)

# As a real install does. A sandbox writes no bytecode, so it would otherwise compile its modules anew.
compiled: $(READY)
	$(BIN)/python -m compileall -q -x /template/ mutagrade

$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("mutagrade needs Python 3.11 or newer: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt uv
	$(INSTALL) .
	touch $@

$(READY): $(INSTALLED)
	$(INSTALL) '.[dev]'
	touch $@
