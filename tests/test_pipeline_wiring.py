"""Parameters, samplesheets, profiles and stub runs."""

import json
import os
import re
import subprocess
import tomllib

import pytest
from conftest import ROOT, amber
from pipelines import OFFLINE, nextflow

from amber import __version__
from amber.core.names import encoded
from tools.write_schema import CONFIG, SCHEMA, schema
from tools.write_schema import config as settings_config

pytestmark = pytest.mark.slow

PARAMETERS = {
    name: about for group in schema()["$defs"].values() for name, about in group["properties"].items()
}
# As nf-core's institutional configurations are.
SITE = """
params { config_profile_name = 'Lab'; max_memory = '2.TB'; account = 'lab' }
process.clusterOptions = { "-A ${params.account}" }
executor.pollInterval = '100ms'
"""
HEADER = "assembly,contigs,sample,bam,fastq_1,fastq_2,control\n"


@pytest.fixture
def folder(tmp_path):
    for name in ("a.fa", "b.fa", "1.bam", "2.bam", "3.bam", "r.fq.gz", "$HOME.bam"):
        (tmp_path / name).write_text("stub")
    return tmp_path


def stand_ins(programs):
    """Stand-ins for the engines and for Slurm run each task's script as it is."""
    programs.mkdir()
    engine = '[ "$1" = run -o "$1" = exec ] || exit 0; bash .command.sh'
    slurm = {
        "sbatch": 'bash "$1" >.command.log 2>&1; echo Submitted batch job $$',
        "squeue": "",
        "scancel": "",
    }
    for name, script in (dict.fromkeys(("docker", "podman", "apptainer"), engine) | slurm).items():
        (programs / name).write_text(f"#!/bin/bash\n{script}\ntouch .command.trace\n")
        (programs / name).chmod(0o755)


def config(folder, *options, **how):
    return dict(
        re.findall(r"^(\S+) = (.*)", nextflow(folder, "config", ROOT, "-flat", *options, **how), re.M)
    )


def test_schema_configuration_and_command_line_agree(tmp_path):
    assert json.loads(SCHEMA.read_text()) == schema(), "run tools/write_schema.py"
    for name, value in json.loads(amber("settings").stdout).items():
        about = PARAMETERS[name]
        assert about.get("default", False) == value or about["description"].endswith(
            f": {json.dumps(value)}."
        ), name
    assert CONFIG.read_text() == settings_config()
    found = config(tmp_path)
    for key, value in found.items():
        if key.startswith("params.") and value != "null" and "suffix" not in key:
            assert PARAMETERS[key.removeprefix("params.")].get("default", False) == json.loads(
                value.replace("'", '"')
            ), key
    assert found["manifest.version"] == f"'{__version__}'"
    assert not [
        key for key in found if key.startswith(("tower", "wave", "weblog", "notification", "plugins"))
    ]


def test_nf_core_accepts_the_schema(tmp_path):
    own = {"PATH": f"{ROOT}/.tools/nextflow-25.04:{os.environ['PATH']}", "NFCORE_NO_VERSION_CHECK": "1"}
    environment = os.environ | OFFLINE | own | {"HOME": str(tmp_path), "COLUMNS": "200"}
    command = [ROOT / ".tools/nf-core/bin/nf-core", "pipelines", "schema", "lint", SCHEMA]
    printed = subprocess.check_output(
        command, cwd=tmp_path, env=environment, stderr=subprocess.STDOUT, text=True
    )
    assert f"schema looks valid (found {len(PARAMETERS)} params)" in printed
    assert "WARNING" not in printed


def test_lint(tmp_path):
    sources = "main.nf", "nextflow.config", "conf", "modules", "subworkflows", "workflows"
    assert "had no errors" in nextflow(tmp_path, "lint", *(ROOT / source for source in sources), strict=True)


def test_the_images_lock_every_dependency():
    needed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    locks = "".join(path.read_text() for path in ROOT.glob("containers/*/environment.yml"))
    assert all(f"- {each.partition('>')[0]}=" in locks for each in needed)


@pytest.mark.parametrize(
    ("profile", "expected"),
    [
        ("docker,slurm", {"docker.enabled": "true", "process.executor": "'slurm'"}),
        ("podman,gpu", {"podman.enabled": "true", "process.ext.encoder_image": "'encoder-cuda'"}),
        ("singularity,test", {"singularity.autoMounts": "true", "params.simulate": "true"}),
        ("apptainer,awsbatch", {"apptainer.enabled": "true", "aws.batch.maxSpotAttempts": "5"}),
        ("conda,googlebatch", {"conda.enabled": "true", "process.executor": "'google-batch'"}),
    ],
)
def test_profiles_resolve(tmp_path, profile, expected):
    assert expected.items() <= config(tmp_path, "-profile", profile, strict="pod" in profile).items()


@pytest.mark.parametrize(
    ("profile", "options", "expected"),
    [
        ("docker", [], f"--pull never --gpus all .*amber-encoder-cuda:{__version__}"),
        (
            "podman",
            ["--container_registry", "example.org/lab/"],
            "nvidia.com/gpu=all .*example.org/lab/amber-encoder-cuda:",
        ),
        (
            "apptainer,slurm",
            ["--sif_dir", "."],
            f"(?s)-A lab --gres=gpu:1.*CUDA_VISIBLE_DEVICES.*--nv .*/amber-encoder-cuda-{__version__}.sif",
        ),
    ],
)
def test_gpu_tasks_get_their_engines_flags(folder, profile, options, expected):
    stand_ins(folder / "programs")
    for image in ("features", "encoder-cuda", "clustering", "report"):
        (folder / f"amber-{image}-{__version__}.sif").touch()
    (folder / "nextflow.config").write_text(SITE)
    files = "--contigs", "a.fa", "--bam", "1.bam", "--outdir", "out"
    path = {"PATH": f"{folder}/programs:/usr/bin:/bin"}
    nextflow(
        folder,
        "run",
        ROOT,
        "-stub",
        "-profile",
        f"{profile},gpu",
        *files,
        *options,
        env=path,
    )
    scripts = [path.read_text() for path in folder.glob("work/*/*/.command.run")]
    with_gpu = [
        re.search(r"amber_([a-z]+)", script.lower().replace("amber_binning", ""))[1]
        for script in scripts
        if re.search(expected, script)
    ]
    assert sorted(with_gpu) == ["embed", "embed", "graph"]


def test_a_users_own_executor_is_not_held_to_this_machines_size(folder):
    stand_ins(folder / "programs")
    (folder / "nextflow.config").write_text(SITE + "process.executor = 'slurm'")
    (folder / "sheet.csv").write_text(
        "assembly,contigs,sample,bam,depth,bins\na,a.fa,s,1.bam,,3.bam\nb,b.fa,t,,2.bam,3.bam\n"
    )
    options = "--input", "sheet.csv", "--outdir", "out", "--skip_binning"
    printed = nextflow(
        folder, "run", ROOT, "-stub", *options, env={"PATH": f"{folder}/programs:/usr/bin:/bin"}
    )
    assert (printed.count("AMBER_ASSESS"), printed.count("AMBER_CORRECT"), "EMBED" in printed) == (
        2,
        1,
        False,
    )
    assert any("#SBATCH -c 6" in path.read_text() for path in folder.glob("work/*/*/.command.run"))


def test_a_stub_run_of_every_module_with_parameters_as_strings(folder):
    text = "\ufeffMy study;;\r\n# a note\r\n Assembly ;CONTIGS;Sample;BAM;FASTQ 1;Control\r\n;;\r\n"
    text += '"a;""1""";a.fa;007;1.bam;;FALSE\r\nb;b.fa;s2;2.bam;NA;NA\r\n'
    blank = f'"a;""1""";a.fa;blank;;{(folder / "r.fq.gz").as_uri()};Yes\r\n'
    (folder / "sheet.csv").write_text(text + blank)
    given = {"refine": "false", "k": "7", "lr": "0.01", "preset": "published", "runs": "2", "chimera": "true"}
    (folder / "params.json").write_text(
        json.dumps(given | {"damage": "TRUE", "input": "sheet.csv", "outdir": "out"})
    )
    options = "run", ROOT, "-params-file", "params.json", "--deconvolve", "false", "-stub", "-resume"
    printed = nextflow(folder, *options, strict=True)
    modules = {path.stem for path in ROOT.glob("modules/local/*.nf") if "stub:" in path.read_text()}
    ran = {
        name.lower().removeprefix("amber_").removeprefix("software_")
        for name in re.findall(r"(\w+) \(", printed)
    }
    assert modules - ran == {"assess", "deconvolve", "simulate"}
    assert len(modules) == len(list(ROOT.glob("modules/local/*.nf")))
    (changed,) = folder.glob("work/*/*/changed.json")
    assert (
        json.loads(changed.read_text()).items()
        >= {"refine": False, "k": 7, "lr": 0.01, "preset": "published"}.items()
    )
    # Neither a number nor a switch that was left alone overrules the preset.
    assert not {"hidden_dim", "decay_inputs"} & set(json.loads(changed.read_text()))
    assert (folder / "out/assemblies/a%3B%221%22/mapping/blank.bam").exists()

    # One more sample repeats only what it must.
    (folder / "sheet.csv").write_text(text + '"a;""1""";a.fa;new;3.bam;;\r\n' + blank)
    repeated = dict(re.findall(r"Submitted.*AMBER_(\w+) \((.*)\)", nextflow(folder, *options, strict=True)))
    assert (repeated["READS"], repeated["QC_SUMMARISE"]) == ("a%3B%221%22:new", "new")
    assert "MARKERS" not in repeated
    assert "b" not in {tag.split(":")[0] for tag in repeated.values()}


BAD_SHEETS = {
    "assembly,sample,bam\na,s,1.bam": "row 1, column contigs: the header lacks it",
    HEADER + "a,a.fa,s,1.bam\na,a.fa,t,absent.bam": "row 3, column bam: absent.bam: no such file",
    HEADER + "a,a.fa,,1.bam": "row 2, column sample: it is empty",
    HEADER + "a,a.fa,s,1.bam,r.fq.gz": "row 2, column bam: give either bam or fastq_1, not both",
    HEADER + "a,a.fa,s,1.bam\na,b.fa,t,2.bam": "row 3, column contigs: it differs",
    HEADER + "a,a.fa,s,1.bam\na,a.fa,t,./1.bam": "row 3, column bam: this assembly has that file twice",
    HEADER + "a,a.fa,s,1.bam,,,perhaps": "row 2, column control: perhaps: it must be true or false",
    HEADER + "a,a.fa,s,1.bam,,,true": "row 2, column control: the assembly a has only controls",
    "assembly,contigs,sample,bam,depth\na,a.fa,s,1.bam\na,a.fa,t,,2.bam": "row 3, column depth: tables",
    HEADER + "a,a.fa,s,$HOME.bam": "Nextflow cannot stage a path that has $",
}
BAD_OPTIONS = {
    "--contig x": "--contig is not a parameter",
    "--k many": "--k is many; it must be of type integer",
    "--runs 0": "--runs is 0; it must be at least 1",
    "--contigs a.fa": "--bam is required",
    "--contigs *.fa --bam 1.bam": "list several assemblies in a samplesheet",
    "--contigs a.fa --bam x.bam": "x.bam: no such file",
}


CHECKS = """
include { readParameters } from './amber/subworkflows/local/parameters'
include { encoded ; givenRows } from './amber/subworkflows/local/libraries'

workflow {
    def cases = new groovy.json.JsonSlurper().parse(file('cases.json'))
    file('found.json').text = groovy.json.JsonOutput.toJson(
        names: cases.names.collect { name -> encoded(name) },
        rows: cases.options.collect { options ->
            try {
                givenRows(readParameters(options).options)
                    .collect { row -> [row.assembly, row.sample, row.contigs.name] }
            }
            catch (Exception refusal) {
                org.apache.commons.lang.exception.ExceptionUtils.getThrowables(refusal).last().message
            }
        },
    )
    readParameters(help: true)
}
"""
NAMES = ["a b", "-x", ".x", "a.b-c_d", "~é*+%/\\", "$(x)'\"", "\N{BONE}"]


def test_samplesheets_options_and_names(folder):
    """In one run, since each start of Nextflow takes seconds."""
    cases = [
        dict(zip(words[::2], words[1::2], strict=True))
        for words in (case.replace("--", "").split() for case in BAD_OPTIONS)
    ]
    for number, text in enumerate(BAD_SHEETS):
        (folder / f"{number}.csv").write_text(text)
        cases.append({"input": f"{number}.csv"})
    for name in (
        "MEGAHIT/MEGAHIT-a-1.contigs.fa.gz",
        "MEGAHIT/QC/a-1/MEGAHIT-a-1-b.2.bam",
        "SPAdes/SPAdes-c_contigs.fasta.gz",
        "SPAdes/SPAdes-c_scaffolds.fasta.gz",
        "SPAdes/QC/c/SPAdes-c-c.bam",
    ):
        (path := folder / "mag/Assembly" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text("stub")
    options = [case | {"outdir": "out"} for case in [*cases, {"mag": "mag"}]]
    (folder / "cases.json").write_text(json.dumps({"names": NAMES, "options": options}))
    for name, target in {"amber": ROOT, "assets": ROOT / "assets", SCHEMA.name: SCHEMA}.items():
        (folder / name).symlink_to(target)
    (folder / "checks.nf").write_text(CHECKS)
    # Only what was typed is refused for being no parameter.
    printed = nextflow(folder, "run", "checks.nf", "--contig", "x")
    assert all(f"--{name} " in printed for name, about in PARAMETERS.items() if "hidden" not in about)
    found = json.loads((folder / "found.json").read_text())
    *refusals, from_mag = found["rows"]
    for message, refusal in zip([*BAD_OPTIONS.values(), *BAD_SHEETS.values()], refusals, strict=True):
        assert message in refusal
    assert from_mag == [
        ["MEGAHIT-a-1", "b.2", "MEGAHIT-a-1.contigs.fa.gz"],
        ["SPAdes-c", "c", "SPAdes-c_scaffolds.fasta.gz"],
    ]
    assert found["names"] == list(map(encoded, NAMES))
