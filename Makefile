PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# To use an environment that has everything already: make test VENV=path INSTALLED=
INSTALLED ?= $(VENV)/.installed

.PHONY: install demo test test-floors lint types layers check publishable

install: $(INSTALLED)

$(VENV)/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install -c constraints.txt -e ".[dev]"
	touch $(VENV)/.installed-linear $@

# The demo trains an n-gram model, which needs no PyTorch.
$(VENV)/.installed-linear: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install -c constraints.txt -e ".[linear]"
	touch $@

demo: $(if $(INSTALLED),$(VENV)/.installed-linear)
	$(BIN)/nativelang demo

test: $(INSTALLED)
	$(BIN)/python -m pytest -n 2 --dist loadfile

# The tests again, with every dependency at the oldest version that pyproject.toml allows.
# Each "name>=version" there becomes a pin, so a floor that cannot be installed is an error.
FLOORS ?= .venv-floors
PYTEST_FLAGS ?= -n 2 --dist loadfile

$(FLOORS)/bin/uv:
	$(PYTHON) -m venv $(FLOORS)
	$(FLOORS)/bin/python -m pip install uv

test-floors: $(FLOORS)/bin/uv
	sed -n '/^\[project]/,/^\[project.scripts]/p' pyproject.toml \
		| grep -oE '[A-Za-z0-9_.-]+>=[0-9.]+' | sed 's/>=/==/' > $(FLOORS)/pins.txt
	$(FLOORS)/bin/uv pip install --python $(FLOORS)/bin/python -c $(FLOORS)/pins.txt -e ".[test]"
	$(FLOORS)/bin/python -m pytest $(PYTEST_FLAGS)

# Builds all that may be published, and checks it on the tests' own Hub: make publishable FCE=PATH EUROPARL=PATH
OUT ?= runs/publishable

publishable: $(INSTALLED)
	$(BIN)/python recipes/ready/publishable.py fce:$(FCE) europarl:$(EUROPARL) --out $(OUT)
	NATIVELANG_PUBLISHABLE=$(abspath $(OUT)) $(BIN)/python -m pytest tests/ready/test_publishable.py

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

# Four top-level folders install inside the package. The checkers need to see them there,
# so they get a tree of links in the installed shape.
TREE := .mypy_tree

$(TREE): src/nativelang
	rm -rf $@
	mkdir -p $@/nativelang
	cd $@/nativelang && ln -s ../../src/nativelang/* ../../dataset_scripts ../../model_cards ../../stacking ../../trainers .

types: $(INSTALLED) $(TREE)
	MYPYPATH=$(TREE) $(BIN)/mypy -p nativelang

layers: $(INSTALLED) $(TREE)
	PYTHONPATH=$(TREE) $(BIN)/lint-imports --no-cache --no-logo

check: lint types layers test
