PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
NEXTFLOW := $(or $(shell command -v nextflow),.tools/nextflow-24.10/nextflow)
export NXF_OFFLINE := true
export AWS_EC2_METADATA_DISABLED := true
export NO_GCE_CHECK := true

.PHONY: install demo lint test

install: $(INSTALLED)

demo: $(INSTALLED) $(NEXTFLOW)
	$(BIN)/amber simulate --output demo/community
	$(NEXTFLOW) -log demo/nextflow.log run . -work-dir demo/work \
		--contigs demo/community/contigs.fa --bam demo/community/lib1.bam --outdir demo/results
	@cut -f 1-3,6-8 demo/results/binning/bin_stats.tsv
	@echo "The results are in demo/results/binning"

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

test: lint .tools/nextflow-24.10/nextflow .tools/nextflow-25.04/nextflow
	$(BIN)/pytest

# uv installs PyTorch many times faster than pip does.
$(INSTALLED): pyproject.toml
	test -x $(BIN)/uv || { $(PYTHON) -m venv .venv && $(BIN)/python -m pip install --quiet uv; }
	$(BIN)/uv pip install --quiet --python $(BIN)/python --editable '.[dev]'
	touch $@

.tools/nextflow-%/nextflow: tools/install_nextflow.py | $(INSTALLED)
	$(BIN)/python tools/install_nextflow.py $*
