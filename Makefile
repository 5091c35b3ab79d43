PYTHON ?= python$(file < .python-version)
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: run test lint install

run: $(INSTALLED)
	$(BIN)/kgwatch run $(if $(DATA),--data "$$DATA")

test: $(INSTALLED)
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal -rfEs

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: $(INSTALLED)

# An existing .venv is brought up to date, never replaced.
$(INSTALLED): pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[train,dev]"
	touch $@
