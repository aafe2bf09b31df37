# Every image but mapping. Build from the repository's root, with IMAGE naming a folder beside this file.
ARG BASE=debian:bookworm-slim

FROM ${BASE} AS installer
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates python3-venv
RUN python3 -m venv /opt/installer && /opt/installer/bin/pip install --quiet py-rattler==0.30.2
# It leaves by os._exit, since its threads can abort an orderly shutdown.
RUN /opt/installer/bin/python -c "import asyncio, os, rattler; \
    found = asyncio.run(rattler.solve(['conda-forge'], ['micromamba=2.9'], virtual_packages=rattler.VirtualPackage.detect())); \
    asyncio.run(rattler.install(found, '/opt/micromamba', show_progress=False)); os._exit(0)"

FROM installer AS environment
ARG IMAGE
COPY containers/${IMAGE}/environment.yml /tmp/
RUN PIP_NO_CACHE_DIR=1 /opt/micromamba/bin/micromamba create --yes --root-prefix /tmp/mamba \
        --prefix /opt/amber --file /tmp/environment.yml \
    && rm -rf /tmp/mamba /opt/amber/include /opt/amber/lib/python3.11/site-packages/torch/include

FROM installer AS package
COPY pyproject.toml README.md LICENSE /source/
COPY src /source/src
RUN /opt/installer/bin/pip wheel --quiet --no-deps --wheel-dir /wheel /source

# One set of kernels serves all images. Polars needs a processor of this level too.
FROM installer AS kernels
ENV PATH=/opt/amber/bin:$PATH NUMBA_CPU_NAME=x86-64-v3 NUMBA_CPU_FEATURES=""
COPY containers/report/environment.yml /tmp/
RUN /opt/micromamba/bin/micromamba create --yes --root-prefix /tmp/mamba --prefix /opt/amber --file /tmp/environment.yml
COPY --from=package /wheel /tmp/wheel
COPY containers/compile_kernels.py /tmp/
RUN pip install --quiet --no-deps dnaio /tmp/wheel/*.whl && python /tmp/compile_kernels.py

FROM ${BASE}
# Nextflow needs ps to measure tasks.
RUN apt-get update && apt-get install --yes --no-install-recommends procps && rm -rf /var/lib/apt/lists
COPY --from=environment /opt/amber /opt/amber
COPY --from=package /wheel /tmp/wheel
RUN /opt/amber/bin/pip install --quiet --no-deps --no-cache-dir /tmp/wheel/*.whl && rm -r /tmp/wheel
COPY --from=kernels /opt/amber/lib/python3.11/site-packages/amber /opt/amber/lib/python3.11/site-packages/amber
# A user's own Python packages must not leak in through a mounted home.
ENV PATH=/opt/amber/bin:$PATH PYTHONNOUSERSITE=1 NUMBA_CPU_NAME=x86-64-v3 NUMBA_CPU_FEATURES=""
LABEL org.opencontainers.image.title=AMBER org.opencontainers.image.licenses=GPL-3.0-or-later
