PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# To use an environment that has everything already: make test VENV=path INSTALLED=
INSTALLED ?= $(VENV)/.installed

.PHONY: install demo test lint types layers check

install: $(INSTALLED)

$(VENV)/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install -c constraints.txt -e ".[dev]"
	touch $@

demo: $(INSTALLED)
	$(BIN)/nativelang demo

test: $(INSTALLED)
	$(BIN)/python -m pytest -n 2 --dist loadfile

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
