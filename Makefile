PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
LOWEST := .venv-lowest
# CuPy is installed only beside an NVIDIA driver, for the CUDA that torch was built with.
CUDA_EXTRA = $$($(BIN)/python -c 'import torch; print("cuda" + torch.version.cuda.split(".")[0])')

.PHONY: table test test-lowest lint install gpu-check slurm-check

table: $(INSTALLED)
	$(BIN)/snakemake --cores all results/table1.csv

test: lint
	$(BIN)/pytest

# The tests again, with every dependency at the lowest version that pyproject.toml allows. It downloads several GB.
test-lowest:
	$(PYTHON) -m venv --clear $(LOWEST)
	sed -n '/^dependencies/,/^]/s/^ *"\(.*\)>=\(.*\)",$$/\1==\2/p' pyproject.toml > $(LOWEST)/pins.txt
	$(LOWEST)/bin/pip install --quiet uv # pip searches for hours if two pins conflict, where uv names them at once.
	$(LOWEST)/bin/uv pip install --python $(LOWEST) --constraint $(LOWEST)/pins.txt --editable '.[dev]'
	$(LOWEST)/bin/pytest

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/snakefmt --check Snakefile workflow
	$(BIN)/mypy

# Needs no .venv, Snakemake or network: only PYTHON, with torch, Triton, CuPy and the packages in docs/gpu.md.
gpu-check:
	$(PYTHON) -c 'import torch; print(torch.cuda.get_device_name())'
	$(PYTHON) -m pytest tests/kernels tests/training/test_gpu_step.py -k 'not [cpu and not cpu_only and not compiles'
	PYTHONPATH=.:kernels $(PYTHON) -m llard.benchmarks kernels training --quick --device cuda --out results/gpu.csv

# Needs Debian's slurm-wlm and munge: see docs/cluster.md.
slurm-check: $(INSTALLED)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[slurm]'
	$(BIN)/python -m tests.cluster.slurm_check $(ARGS)

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	if nvidia-smi >/dev/null 2>&1; then \
		$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[$(CUDA_EXTRA)]"; fi
	touch $@
