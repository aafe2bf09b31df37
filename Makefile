PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
NEXTFLOW := $(or $(shell command -v nextflow),.tools/nextflow-24.10/nextflow)
export NXF_OFFLINE := true
export AWS_EC2_METADATA_DISABLED := true
export NO_GCE_CHECK := true
# Without its bytecode, PyTorch is compiled anew by every process.
unexport PYTHONDONTWRITEBYTECODE

IMAGES ?= features encoder clustering qc mapping report
CHECKERS := .tools/multiqc/installed .tools/nf-core/installed
PIPELINES := .tools/nextflow-24.10/nextflow .tools/nextflow-25.04/nextflow

.PHONY: install demo docker podman apptainer singularity lint kernels quick test test-docker test-apptainer test-slurm

install: $(INSTALLED)

demo: $(INSTALLED) $(NEXTFLOW)
	$(BIN)/amber simulate --output demo/data --generate 4 --samples 5 --undamaged 1
	$(NEXTFLOW) -log demo/nextflow.log run . -work-dir demo/work \
		--input demo/data/samplesheet_bam.csv --false_alarm_rate 0.2 --outdir demo/results
	@cat demo/results/catalogue/species.tsv
	@echo "Open demo/results/study/report.html"

# For -profile gpu, add encoder-cuda to IMAGES.
docker podman apptainer singularity:
	containers/build.sh $@ $(IMAGES)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

quick: lint
	$(BIN)/pytest --quiet -m "not slow and not engine"

kernels: $(INSTALLED)
	$(BIN)/python containers/compile_kernels.py --not-shipped >/dev/null

# Three workers fill two cores, since Nextflow and the browser spend much of their time waiting.
test: $(INSTALLED)
	$(MAKE) --jobs 2 --output-sync --no-print-directory lint kernels $(PIPELINES) $(CHECKERS)
	$(BIN)/pytest --numprocesses 3 --dist worksteal

test-docker test-apptainer test-slurm: test-%: $(PIPELINES)
	$(BIN)/pytest -m engine -k $*

# uv installs PyTorch many times faster than pip does.
$(INSTALLED): pyproject.toml
	test -x $(BIN)/uv || { $(PYTHON) -m venv .venv && $(BIN)/python -m pip install --quiet uv; }
	$(BIN)/uv pip install --quiet --python $(BIN)/python --editable '.[dev]'
	$(BIN)/python -c 'import amber.cli, amber.workflow, amber.embedding.graph, amber.embedding.training'
	touch $@

.tools/nextflow-%/nextflow: tools/install_nextflow.py | $(INSTALLED)
	$(BIN)/python -m tools.install_nextflow $*

# Each has an environment of its own, since they pin other versions of our libraries.
$(CHECKERS): .tools/%/installed: | $(INSTALLED)
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .tools/$*
	$(BIN)/uv pip install --quiet --python .tools/$*/bin/python $*
	touch $@
