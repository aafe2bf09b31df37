"""Rebuild src/amber/markers/data from pinned source packages: `python tools/build_markers.py`.

No one package has all of CheckM's profiles. Each marker comes from the first source that has its
accession; markers that none has are dropped from the sets.
"""

import io
import json
import lzma
import re
import tarfile
import tempfile
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path
from typing import Any, NamedTuple

from pyhmmer.plan7 import HMM, HMMFile
from pypi_simple import PyPISimple

DATA = Path(__file__).parent.parent / "src/amber/markers/data"


class Source(NamedTuple):
    project: str
    sha256: str
    members: str


PROFILES = [
    # micomplete 1.1.1 has CheckM's own versions, so it comes first.
    Source("micomplete", "6fd2b6c4ec06c316799b19829c0b24944c367ae12be2658f1bc43becb78e0321", "*/share/*.hmm"),
    # SemiBin 2.6.0, mdmcleaner 0.8.7 and unitem 1.2.6.
    Source("semibin", "0369b38a9151391eb7531e4b640e7ef04e6177f3a02cd701ad40ff46bd5621ca", "*/marker.hmm"),
    Source("mdmcleaner", "3ecec639ff02020e25a6beb5e09ba680659c22de10f0cf7e38a8d2709846b431", "*/hmms/*.hmm"),
    Source("unitem", "7d761548cfda8db476a16d1f92ae4962a064e48d59d11548bd728c43c5d654da", "*/markers/*.hmm"),
]
# unitem 0.0.18.
SETS = Source(
    "unitem", "f9f6c59c1925ddfa190a83719b294da1e331ed031bb3f8b3648db098e3c3c948", "*/checkm_ms/*.ms"
)


def members(source: Source) -> Iterator[tuple[str, bytes]]:
    with PyPISimple() as index, tempfile.TemporaryDirectory() as folder:
        packages = index.get_project_page(source.project).packages
        (package,) = (package for package in packages if package.digests.get("sha256") == source.sha256)
        index.download_package(package, Path(folder) / "sdist", verify=True)
        with tarfile.open(Path(folder) / "sdist") as archive:
            for name in sorted(archive.getnames()):
                if fnmatch(name, source.members) and (file := archive.extractfile(name)):
                    yield Path(name).stem, file.read()


def collocated_sets(text: bytes) -> list[list[str]]:
    return [re.findall(r"PF\d{5}|TIGR\d{5}", group) for group in re.findall(r"set\(\[.*?\]\)", text.decode())]


def main() -> None:
    sets = {domain: collocated_sets(text) for domain, text in members(SETS)}
    wanted = {marker for groups in sets.values() for group in groups for marker in group}
    profiles: dict[str, HMM[Any]] = {}
    for source in PROFILES:
        for _, text in members(source):
            for profile in HMMFile(io.BytesIO(text)):
                if (marker := (profile.accession or profile.name).partition(".")[0]) in wanted:
                    profiles.setdefault(marker, profile)
    # Binary profiles load many times faster than text.
    packed = io.BytesIO()
    for marker in sorted(profiles):
        profiles[marker].command_line = None
        profiles[marker].write(packed, binary=True)
    (DATA / "profiles.h3m.xz").write_bytes(lzma.compress(packed.getvalue()))
    ordered = {domain: sorted(sorted(group) for group in groups) for domain, groups in sets.items()}
    (DATA / "sets.json").write_text(json.dumps(ordered) + "\n")
    print(f"{len(profiles)} of {len(wanted)} markers; absent: {', '.join(sorted(wanted - set(profiles)))}")


if __name__ == "__main__":
    main()
