"""A saved model as an MLflow model. The installed icdlab loads it, through LOADER."""

import warnings
from importlib.metadata import version
from pathlib import Path

from icdlab.models.manifest import rename_model

LOADER = "icdlab.serving.pyfunc"
MODEL_FOLDER = "data/model"  # where MLflow puts the saved model


def save_pyfunc(model: Path, name: str, target: Path) -> None:
    import mlflow.pyfunc
    from mlflow.models import ModelSignature
    from mlflow.types import ColSpec, DataType, Schema
    from mlflow.types.schema import Array, Object, Property

    text, integer, real, flag = DataType.string, DataType.long, DataType.double, DataType.boolean
    span = {"start": integer, "end": integer, "text": text, "weight": real}
    evidence = Object([*(Property(*item) for item in span.items()), Property("concept", text, required=False)])
    code = {"code": text, "title": text, "probability": real, "assigned": flag, "evidence": Array(evidence)}
    codes = Array(Object([Property(*item) for item in code.items()]))
    columns = [ColSpec(codes, "codes"), ColSpec(flag, "truncated"), ColSpec(text, "model")]
    # It has no inputs and no parameters, since MLflow's complaints about either would quote the notes.
    signature = ModelSignature(outputs=Schema(columns))
    warnings.filterwarnings("ignore", ".*input example was not provided")  # MLflow would load the model to try one
    mlflow.pyfunc.save_model(
        str(target),
        loader_module=LOADER,
        data_path=str(model),
        signature=signature,
        pip_requirements=[f"icdlab=={version('icdlab')}"],
    )
    rename_model(target / MODEL_FOLDER, name)
