# docker build --target edge -t kgwatch-edge .          scoring and watching, without torch
# docker build --target pipeline -t kgwatch-pipeline .  everything
# BASE is any Debian image with Python 3.14 and its venv module.
ARG BASE=docker.io/library/python:3.14-slim

FROM ${BASE} AS base
RUN useradd --create-home --uid 1000 kgwatch \
    && install -d -o kgwatch -g kgwatch /workspace /state \
    && python3 -m venv /opt/kgwatch
ENV PATH=/opt/kgwatch/bin:$PATH LANG=C.UTF-8 PYTHONUNBUFFERED=1
ENTRYPOINT ["kgwatch"]
CMD ["--help"]

FROM base AS edge
# kgwatch runs OpenVINO on the CPU only, so its other plugins go.
RUN --mount=type=bind,target=/source \
    cp -r /source /tmp/source \
    && pip install --no-cache-dir --constraint /source/constraints.txt /tmp/source \
    && pip uninstall --yes pip setuptools \
    && rm -rf /tmp/source /opt/kgwatch/lib/*/site-packages/openvino/libs/*_intel_[gn]pu_*
USER 1000
WORKDIR /state

FROM base AS pipeline
# For names in other scripts, in pictures of graphs and in plots.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends fonts-noto-core fonts-wqy-microhei \
    && rm -r /var/lib/apt/lists
# PyPI's torch brings gigabytes of CUDA. For a GPU, pass --build-arg TORCH_SOURCE=
ARG TORCH_SOURCE="--index-url https://download.pytorch.org/whl/cpu"
RUN --mount=type=bind,target=/source \
    cp -r /source /tmp/source \
    && pip install --no-cache-dir --constraint /source/constraints.txt --no-deps $TORCH_SOURCE torch \
    && pip install --no-cache-dir --constraint /source/constraints.txt "/tmp/source[train]" \
    && rm -r /tmp/source
USER 1000
WORKDIR /workspace
