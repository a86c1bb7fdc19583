# Each target sets up what it needs in $(VENV). See docs/contributing.md.
PYTHON ?= python3
VENV ?= .venv
# A wheel to install in place of this folder's sources.
WHEEL ?=
# Arguments for pytest, with paths relative to tests/.
TESTS ?=
# Where test-oldest and test-newest keep an environment each.
ENVS ?= build/envs

BIN := $(abspath $(VENV))/bin
PIP := $(BIN)/python -m pip --quiet
KERNELS := $(shell find fastmargin -name '*.pyx' -o -name '*.pxd' -o -name '*.h')
SANITIZED := $(abspath build/sanitized)
VERSION_oldest := 3.11
VERSION_newest := 3.15
RESOLUTION_oldest := lowest-direct
RESOLUTION_newest := highest

.PHONY: dev demo test test-oldest test-newest lint docs wheel sanitize asv asv-quick
.PRECIOUS: $(VENV)/has-% $(ENVS)/%/created

# Compile, in parallel, the kernels whose sources have changed.
dev: $(VENV)/installed
	$(if $(WHEEL),,$(BIN)/python setup.py --quiet build_ext --inplace)

demo: $(VENV)/has-demo dev
	$(BIN)/python examples/quickstart.py

# From tests/, because in this folder the sources would hide an installed wheel from subprocesses.
test: $(VENV)/has-test dev
	cd tests && $(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=loadfile $(TESTS)

test-oldest test-newest: test-%: $(ENVS)/%/resolved
	$(MAKE) test VENV=$(ENVS)/$*

lint: $(VENV)/has-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	PATH="$(BIN):$$PATH" cython-lint $(filter-out %.h,$(KERNELS))
	$(BIN)/mypy

# From docs/, for the same reason as the tests.
docs: $(VENV)/has-docs dev
	rm -rf build/docs docs/generated
	cd docs && $(BIN)/sphinx-build --quiet --fail-on-warning --jobs auto . ../build/docs

# LDSHARED leaves out the library path of the Python that happens to run the build.
wheel: $(VENV)/pyvenv.cfg
	$(PIP) install auditwheel build patchelf
	rm -rf dist build/unrepaired
	FASTMARGIN_ABI3=1 FASTMARGIN_OPENMP=1 LDSHARED="$(CC) -shared -s" \
		$(BIN)/python -m build --outdir build/unrepaired
	PATH="$(BIN):$$PATH" auditwheel repair --wheel-dir dist build/unrepaired/*.whl
	mv build/unrepaired/*.tar.gz dist

# Python is not built with the sanitizer, so its runtime is preloaded, and after it the C++
# library whose exceptions it intercepts. Python's own leaks at exit would drown a leak report.
sanitize: $(VENV)/has-test
	CC=gcc FASTMARGIN_SANITIZE=1 $(PIP) install --no-deps --upgrade --target $(SANITIZED) .
	cd tests && PYTHONPATH=$(SANITIZED) PYTHONMALLOC=malloc \
		LD_PRELOAD="$$(gcc -print-file-name=libasan.so) $$(gcc -print-file-name=libstdc++.so.6)" \
		ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 UBSAN_OPTIONS=print_stacktrace=1 \
		$(BIN)/pytest --capture=sys $(or $(TESTS),kernels data objectives model losses training)

asv: $(VENV)/has-asv
	$(BIN)/asv machine --yes

# The fork server saves importing scikit-learn again for every measurement.
asv-quick: asv dev
	FASTMARGIN_ASV_QUICK=1 $(BIN)/asv run --python=same --quick --dry-run --show-stderr \
		--launch-method=forkserver

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV)
	$(PIP) install --upgrade pip

$(VENV)/installed: $(or $(WHEEL),pyproject.toml) | $(VENV)/pyvenv.cfg
	$(PIP) --quiet uninstall --yes fastmargin
	$(if $(WHEEL),,@echo "Compiling the kernels, which takes a few minutes.")
	$(if $(WHEEL),,$(PIP) install --upgrade Cython setuptools)
	$(PIP) install $(or $(WHEEL),--no-build-isolation --editable .)
	touch $@

# pip finds fastmargin installed, and adds only the extra.
$(VENV)/has-%: $(VENV)/installed
	$(PIP) install 'fastmargin[$*]'
	touch $@

# Unless PYTHON is given, the interpreter comes from conda-forge.
$(ENVS)/%/created:
ifeq ($(origin PYTHON),file)
	micromamba create --quiet --yes --prefix $(abspath $(ENVS))/python-$* \
		--channel conda-forge python=$(VERSION_$*)
	$(ENVS)/python-$*/bin/python -m venv $(@D)
else
	$(PYTHON) -m venv $(@D)
endif
	$(@D)/bin/python -m pip --quiet install --upgrade pip uv
	touch $@

# pip cannot choose the lowest versions that pyproject.toml allows, and uv can.
$(ENVS)/%/resolved: pyproject.toml | $(ENVS)/%/created
	$(@D)/bin/python -m uv pip install --quiet --upgrade --resolution $(RESOLUTION_$*) \
		--requirements pyproject.toml --extra test
	touch $@
