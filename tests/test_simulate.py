import lzma

import numpy as np
import pytest
from conftest import amber
from helpers import random_dna, table

from amber import AmberError, assess_damage, simulate_community
from amber.simulate.recipe import Recipe


@pytest.fixture
def genomes(tmp_path):
    """Five pairs of genomes, each pair with a GC content of its own."""
    (folder := tmp_path / "genomes").mkdir()
    rng = np.random.default_rng(0)
    for number in range(10):
        gc = 0.3 + 0.1 * (number // 2)
        bases = "".join(rng.choice(list("ACGT"), 60_000, p=np.array([1 - gc, gc, gc, 1 - gc]) / 2))
        (folder / f"genus{number // 2}_{number}.fna.xz").write_bytes(lzma.compress(f">c\n{bases}".encode()))
    return folder


def test_relatives_rare_genomes_foreign_dna_and_strains(genomes, tmp_path):
    (tmp_path / "host.fa").write_text(f">host\n{random_dna(20_000)}")
    recipe = Recipe(
        pick=4, relatives=2, rare=3, foreign=tmp_path / "host.fa", accessory=0.4, contig_length=2000
    )
    simulate_community(str(tmp_path / "out"), str(genomes), depth=3, recipe=recipe)
    members, contigs = table(tmp_path / "out/genomes.tsv"), table(tmp_path / "out/truth.tsv")
    genera = [name.split("_")[1] for name in members["genome"]]
    assert (genera[0], genera[2], members["genome"][-1]) == (genera[1], genera[3], "foreign_1_host")
    assert members["rare"].to_list() == [0] * 4 + [1] * 4
    sizes = [contigs.filter(genome=name)["length"].sum() / 60_000 for name in members["genome"]]
    assert min(sizes[:4]) > 0.98 > 0.5 > max(sizes[4:7])
    assert set(contigs.filter(accessory=1)["genome"]) == set(members.filter(state="mixed")["genome"])


def test_each_kind_of_library_is_recognised(genomes, tmp_path):
    recipe = Recipe(pick=2, kinds=("ds", "ss", "half-udg", "full-udg"))
    simulate_community(tmp_path / "out", genomes, depth=60, recipe=recipe)
    assess_damage(tmp_path / "out/contigs.fa", sorted(tmp_path.glob("out/*.bam")), tmp_path / "damage")
    kinds = table(tmp_path / "damage/damage_per_library.tsv")["kind"].to_list()
    assert kinds == ["ds", "ss", "ds-half-udg", "undamaged"]


@pytest.mark.parametrize("changes", [{"pick": 11}, {"rare": 10}, {"pick": 3, "relatives": 2}])
def test_too_few_genomes_are_refused(genomes, tmp_path, changes):
    with pytest.raises(AmberError, match="10 genomes are too few"):
        simulate_community(tmp_path / "out", genomes, recipe=Recipe(**changes))
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("options", ["--undamaged 1", "--libraries 2 --samples 2"])
def test_an_option_that_would_do_nothing_is_refused(tmp_path, options):
    done = amber("simulate", "--output", tmp_path, *options.split(), check=False)
    assert (done.returncode, options.split()[0] in done.stderr) == (1, True)
