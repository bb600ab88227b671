PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
# CuPy is installed only beside an NVIDIA driver, for the CUDA that torch was built with.
CUDA_EXTRA = $$($(BIN)/python -c 'import torch; print("cuda" + torch.version.cuda.split(".")[0])')

.PHONY: table test lint install

table: $(INSTALLED)
	$(BIN)/snakemake --cores all results/table1.csv

test: lint
	$(BIN)/pytest

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/snakefmt --check Snakefile workflow
	$(BIN)/mypy

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	if nvidia-smi >/dev/null 2>&1; then \
		$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[$(CUDA_EXTRA)]"; fi
	touch $@
