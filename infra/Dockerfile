# From the repository's root:
#   docker build -f infra/Dockerfile --target cpu -t icdlab:cpu .
#   docker build -f infra/Dockerfile --target cuda -t icdlab:cuda .
FROM python:3.14-slim-trixie AS base
ENV PIP_NO_CACHE_DIR=1 PIP_CONSTRAINT=/opt/icdlab/requirements.lock \
    DO_NOT_TRACK=true MLFLOW_DISABLE_TELEMETRY=true MLFLOW_DISABLE_SCHEMA_DETAILS=true GX_ANALYTICS_ENABLED=false \
    DVC_NO_ANALYTICS=1 HF_HUB_DISABLE_TELEMETRY=1 AWS_EC2_METADATA_DISABLED=true \
    MLFLOW_MODEL_CATALOG_URI="" DISABLE_SAFETENSORS_CONVERSION=1 RAY_ENABLE_UV_RUN_RUNTIME_ENV=0 \
    RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9 RAY_memory_monitor_refresh_ms=0
COPY requirements.lock /opt/icdlab/
# Without this file, a Ray head asks the clouds' metadata services where it runs.
RUN useradd --create-home --uid 1000 icdlab && echo '{}' > /home/icdlab/ray_bootstrap_config.yaml

FROM base AS mlflow
# requirements.lock pins what pip installs, here and below.
# hadolint ignore=DL3013
RUN pip install mlflow boto3 psycopg2-binary
ENV MLFLOW_SERVER_ENABLE_JOB_EXECUTION=false MLFLOW_ENABLE_AI_GATEWAY=false
USER 1000
WORKDIR /home/icdlab

FROM base AS source
# DVC needs git, and KubeRay's probes wget.
# hadolint ignore=DL3008
RUN apt-get update && apt-get install -y --no-install-recommends git wget && rm -rf /var/lib/apt/lists/* \
    && install -d -o icdlab -m 700 /workspace
COPY pyproject.toml hatch_build.py README.md /opt/icdlab/
COPY src /opt/icdlab/src
WORKDIR /workspace
CMD ["dvc", "repro"]

FROM source AS cuda
# PyPI's torch brings CUDA's libraries. The host supplies the driver. Triton needs a C compiler to compile layers.
# hadolint ignore=DL3008,DL3013
RUN apt-get update && apt-get install -y --no-install-recommends gcc libc6-dev && rm -rf /var/lib/apt/lists/* \
    && pip install "/opt/icdlab[s3]" "ray[default]"
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER 1000

FROM source AS cpu
# hadolint ignore=DL3013
RUN pip install --no-deps --index-url https://download.pytorch.org/whl/cpu torch \
    && pip install "/opt/icdlab[s3]" "ray[default]"
USER 1000
