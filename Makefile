PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
NEXTFLOW := $(or $(shell command -v nextflow),.tools/nextflow-24.10/nextflow)
export NXF_OFFLINE := true
export AWS_EC2_METADATA_DISABLED := true
export NO_GCE_CHECK := true

IMAGES ?= features encoder clustering qc mapping report
CHECKERS := .tools/multiqc/installed .tools/nf-core/installed
PIPELINES := .tools/nextflow-24.10/nextflow .tools/nextflow-25.04/nextflow

.PHONY: install demo docker podman apptainer singularity lint test test-docker test-apptainer test-slurm

install: $(INSTALLED)

demo: $(INSTALLED) $(NEXTFLOW)
	$(BIN)/amber simulate --output demo/community
	$(NEXTFLOW) -log demo/nextflow.log run . -work-dir demo/work \
		--contigs demo/community/contigs.fa --bam demo/community/lib1.bam --outdir demo/results
	@cut -f 1-3,6-8 demo/results/binning/bin_stats.tsv
	@echo "Open demo/results/study/report.html"

# For -profile gpu, add encoder-cuda to IMAGES.
docker podman apptainer singularity:
	containers/build.sh $@ $(IMAGES)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

test: lint $(PIPELINES) $(CHECKERS)
	$(BIN)/pytest --numprocesses 2 --dist worksteal

test-docker test-apptainer test-slurm: test-%: $(PIPELINES)
	$(BIN)/pytest -m engine -k $*

# uv installs PyTorch many times faster than pip does.
$(INSTALLED): pyproject.toml
	test -x $(BIN)/uv || { $(PYTHON) -m venv .venv && $(BIN)/python -m pip install --quiet uv; }
	$(BIN)/uv pip install --quiet --python $(BIN)/python --editable '.[dev]'
	touch $@

.tools/nextflow-%/nextflow: tools/install_nextflow.py | $(INSTALLED)
	$(BIN)/python -m tools.install_nextflow $*

# Each has an environment of its own, since they pin other versions of our libraries.
$(CHECKERS): .tools/%/installed: | $(INSTALLED)
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .tools/$*
	$(BIN)/uv pip install --quiet --python .tools/$*/bin/python $*
	touch $@
