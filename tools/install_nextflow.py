"""Install Nextflow under .tools from Maven packages: `python -m tools.install_nextflow VERSION`.

Java and Maven come from conda-forge where the machine has none.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from tools.conda import TOOLS, conda_programs

ARTIFACTS = {
    # The oldest version that the pipeline supports.
    "24.10": {"nextflow": "24.10.0"},
    # The first with `nextflow lint` and the strict parser.
    "25.04": {"nextflow": "25.04.0", "nf-lang": "25.04.0", "nf-commons": "25.04.4", "nf-httpfs": "25.04.4"},
}
OPENED = [
    *("java.lang", "java.io", "java.nio", "java.net", "java.util", "java.util.regex", "java.nio.file.spi"),
    *("java.util.concurrent.locks", "java.util.concurrent.atomic", "sun.nio.ch", "sun.nio.fs"),
    *(f"sun.net.www.protocol.{protocol}" for protocol in ("http", "https", "ftp", "file")),
    *("jdk.internal.misc", "jdk.internal.vm"),
]
DEPENDENCY = """<dependency><groupId>io.nextflow</groupId><artifactId>{}</artifactId><version>{}</version>
<exclusions><exclusion><groupId>io.seqera</groupId><artifactId>lib-trace</artifactId></exclusion></exclusions>
</dependency>"""
POM = """<project><modelVersion>4.0.0</modelVersion><groupId>amber</groupId><artifactId>tools</artifactId>
<version>0</version><dependencies>{}</dependencies></project>"""
QUICK_START = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xlog:disable"]
JAVA_VERSIONS = range(17, 22)


def java_and_maven() -> tuple[Path, Path]:
    java, maven = shutil.which("java"), shutil.which("mvn")
    if java and maven:
        version = re.search(
            r"\d+", subprocess.run([java, "--version"], capture_output=True, text=True).stdout
        )
        if version and int(version[0]) in JAVA_VERSIONS:
            return Path(java).resolve(), Path(maven)
    programs = conda_programs("java", "openjdk=17", "maven")
    return (programs / "java").resolve(), programs / "mvn"


def main(version: str) -> None:
    home = TOOLS / f"nextflow-{version}"
    home.mkdir(parents=True, exist_ok=True)
    java, maven = java_and_maven()
    dependencies = "".join(DEPENDENCY.format(*artifact) for artifact in ARTIFACTS[version].items())
    (home / "pom.xml").write_text(POM.format(dependencies))
    goal = ["dependency:copy-dependencies", "-DincludeScope=runtime", "-DoutputDirectory=lib"]
    environment = os.environ | {"JAVA_HOME": str(java.parent.parent)}
    subprocess.run([maven, "--quiet", "--batch-mode", *goal], cwd=home, env=environment, check=True)
    opens = [f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in OPENED]
    options = [
        *QUICK_START,
        f"-XX:SharedArchiveFile={home}/classes.jsa",
        "-Dfile.encoding=UTF-8",
        *opens,
        "-cp",
        f"{home}/lib/*",
    ]
    launcher = home / "nextflow"
    launcher.write_text(f'#!/bin/sh\nexec {shlex.join([str(java), *options])} nextflow.cli.Launcher "$@"\n')
    launcher.chmod(0o755)
    # An archive of the classes that a run loads takes a third off every start.
    archiving = [option.replace("SharedArchiveFile", "ArchiveClassesAtExit") for option in options]
    command: list[str | Path] = [java, *archiving, "nextflow.cli.Launcher", "run", TOOLS.parent, "--help"]
    subprocess.run(command, cwd=home, env=os.environ | {"NXF_OFFLINE": "true"}, capture_output=True)


if __name__ == "__main__":
    main(sys.argv[1])
