"""Switches that keep MLflow, DVC, Great Expectations, Ray and Hugging Face from calling home."""

import os

TELEMETRY_OFF = {
    "DO_NOT_TRACK": "true",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_DISABLE_SCHEMA_DETAILS": "true",  # schema errors would echo the note
    "MLFLOW_MODEL_CATALOG_URI": "",  # a price list of language models, fetched from the web
    "GX_ANALYTICS_ENABLED": "false",
    "DVC_NO_ANALYTICS": "1",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # would copy the workspace, notes included
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "DISABLE_SAFETENSORS_CONVERSION": "1",  # would ask a service to convert a model that has only pytorch_model.bin
}


def silence_telemetry() -> None:
    """Must run before those libraries are imported. Child processes inherit the result."""
    os.environ.update(TELEMETRY_OFF)
    # Without credentials, S3 clients ask the cloud's metadata address for some. Those who want that can say so.
    os.environ.setdefault("AWS_EC2_METADATA_DISABLED", "true")
