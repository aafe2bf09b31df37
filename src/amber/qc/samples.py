"""A sample as QC sees it, and the sheet that lists samples."""

import zipfile
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from amber.core.arrays import Ints
from amber.core.progress import progress
from amber.core.storage import Part
from amber.errors import AmberError
from amber.formats.spreadsheets import read_records
from amber.qc.profiles import Profile, noting, read_merged, read_profile
from amber.qc.summary import ReadSummary


@dataclass(frozen=True, eq=False)
class Sample(Part):
    name: str
    subject: str
    is_control: bool
    reads: ReadSummary | None
    profile: Profile | None


@dataclass
class Listed:
    """A sample's rows of the sheet."""

    place: str
    is_control: bool
    reads: list[Path] = field(default_factory=list)
    cells: dict[str, str] = field(default_factory=dict)


def read_samples(
    path: Path, profiles: Path | None = None, threads: int = 1, faults: dict[str, str] | None = None
) -> list[Sample]:
    """Every row is checked before any reads are. `faults` is as for `noting`."""
    listed = _read_sheet(path)
    found = read_merged(profiles, list(listed), faults) if profiles else {}
    for name, rows in listed.items():
        if "profile" in rows.cells:
            with noting(faults, name):
                found[name] = read_profile(Path(rows.cells["profile"]))
        if name in (faults or ()):
            continue
        if profiles and name not in found:
            raise AmberError(f"{rows.place}: {profiles} has no column {name}")
        if name not in found and not rows.reads:
            raise AmberError(f"{rows.place}: {name} has neither reads nor a profile")
    if faults and not found and not any(rows.reads for rows in listed.values()):
        raise AmberError(next(iter(faults.values())))
    samples = []
    with progress("Reading samples", len(listed)) as advance:
        for name, rows in listed.items():
            subject = rows.cells.get("subject", name)
            samples.append(Sample(name, subject, rows.is_control, _summary(rows, threads), found.get(name)))
            advance(1)
    return samples


def with_one_source(samples: list[Sample], normal: list[Sample], faults: dict[str, str]) -> list[Sample]:
    """Without the profiles that cannot be compared with most normal samples'. Notes them in `faults`."""
    sources = Counter(each.profile.source for each in normal if each.profile and each.profile.taxa)
    usual = max(sources, key=sources.__getitem__, default=None)

    def comparable(sample: Sample) -> Sample:
        if not (usual and sample.profile and sample.profile.taxa) or sample.profile.source == usual:
            return sample
        faults[sample.name] = f"it is from {sample.profile.source}, and the others are from {usual}"
        return replace(sample, profile=None)

    return list(map(comparable, samples))


def _summary(rows: Listed, threads: int) -> ReadSummary | None:
    if any(zipfile.is_zipfile(path) for path in rows.reads):
        if len(rows.reads) > 1:
            raise AmberError(
                f"{rows.place}: a summary must be its sample's only file; summarise them together"
            )
        return ReadSummary.load(rows.reads[0])
    contigs = Path(rows.cells["contigs"]) if "contigs" in rows.cells else None
    return ReadSummary.from_files(rows.reads, contigs, threads) if rows.reads else None


def _read_sheet(path: Path) -> dict[str, Listed]:
    files = "reads", "profile", "contigs"
    listed: dict[str, Listed] = {}
    for place, row in read_records(path, ["sample"], [*files, "subject"], ["control"], files).items():
        rows = listed.setdefault(row.pop("sample"), Listed(place, "control" in row))
        if rows.is_control != bool(row.pop("control", None)):
            raise AmberError(f"{place}, column control: it differs from this sample's first row")
        if "reads" in row:
            if (file := Path(row.pop("reads"))) in rows.reads:
                raise AmberError(f"{place}, column reads: {file} is listed twice for this sample")
            rows.reads.append(file)
        for name, cell in row.items():
            if rows.cells.setdefault(name, cell) != cell:
                raise AmberError(f"{place}, column {name}: it differs from an earlier row of this sample")
    return listed


def subject_numbers(samples: list[Sample]) -> Ints:
    return np.unique([sample.subject for sample in samples], return_inverse=True)[1]
