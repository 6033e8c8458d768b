# From the repository's root:
#   docker build -f docker/Dockerfile -t empathd:cuda .
#   docker build -f docker/Dockerfile -t empathd:cpu --build-arg VARIANT=cpu .
ARG VARIANT=cuda

FROM python:3.11-slim-bookworm AS python

FROM python AS install
ARG VARIANT
# Each may name a mirror. The default build of PyTorch brings its own CUDA libraries.
ARG PIP_INDEX_URL
ARG TORCH_INDEX_URL
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /src
RUN --mount=type=secret,id=ca_bundle \
    if [ -s /run/secrets/ca_bundle ]; then export PIP_CERT=/run/secrets/ca_bundle; fi \
    && if [ "$VARIANT" = cpu ]; then : "${TORCH_INDEX_URL:=https://download.pytorch.org/whl/cpu}"; fi \
    && python -m venv /opt/empathd \
    && /opt/empathd/bin/pip install ${TORCH_INDEX_URL:+--index-url="$TORCH_INDEX_URL"} torch==2.13.0
COPY . .
RUN --mount=type=secret,id=ca_bundle \
    if [ -s /run/secrets/ca_bundle ]; then export PIP_CERT=/run/secrets/ca_bundle; fi \
    && /opt/empathd/bin/pip install -c constraints.txt .

FROM python AS runtime-cpu
# With huge pages, the quantised weights load and multiply faster.
ENV EMPATHD_DEVICE=cpu GLIBC_TUNABLES=glibc.malloc.hugetlb=1

FROM python AS runtime-cuda
# PyTorch runs some CUDA operations through Triton, which compiles their launchers on first use.
RUN apt-get update \
    && apt-get install -y --no-install-recommends gcc libc6-dev \
    && rm -rf /var/lib/apt/lists/*
# Not `auto`: with no GPU in sight, the server must stop and say so.
ENV EMPATHD_DEVICE=cuda NVIDIA_DRIVER_CAPABILITIES=compute,utility

FROM runtime-${VARIANT}
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /data empathd \
    && install -d -o empathd -g empathd /data
COPY --from=install /opt/empathd /opt/empathd
# Downloads, packs and calibration all land under HOME.
ENV PATH=/opt/empathd/bin:$PATH HOME=/data EMPATHD_HOST=0.0.0.0 PYTHONUNBUFFERED=1
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
# The first start downloads and calibrates a model. http.client, unlike urllib, ignores proxy variables.
HEALTHCHECK --interval=15s --timeout=10s --start-period=60m --retries=3 \
    CMD ["python", "-c", "import http.client as h, os; c = h.HTTPConnection('127.0.0.1', int(os.getenv('EMPATHD_PORT') or 8000)); c.request('GET', '/health'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["empathd"]
CMD ["serve"]
