# `make paper` rebuilds the paper, `make check` says whether results/ matches the code, and `make test`
# runs the tests. Each creates .venv first.
PYTHON ?= python$(shell cat .python-version)
CORES ?= all
TARGET ?= all
BIN = .venv/bin

.PHONY: paper check test lint

paper: .venv/paper
	$(BIN)/snakemake --cores $(CORES) $(TARGET)

check: .venv/paper
	$(BIN)/python -m paper.stamps

test: .venv/test
	$(BIN)/pytest --numprocesses 2 --dist loadgroup

lint: .venv/test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# One marker file for each set of optional dependencies.
.venv/%: pyproject.toml constraints.txt
	@command -v $(PYTHON) >/dev/null || { echo "$(PYTHON) is needed, as pgmpy has no build for a later one"; exit 1; }
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[$*]'
	touch $@
