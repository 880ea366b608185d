"""A saved model as an MLflow model. The installed icdlab loads it; the artifact holds no code."""

import warnings
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from icdlab.coder import Coder
from icdlab.errors import IcdlabError


class _Wrapper:
    def __init__(self, coder: Coder) -> None:
        self.coder = coder

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> Any:
        import pandas as pd

        if "text" not in model_input:
            raise IcdlabError("the input needs a column named text")  # its server adds the notes to an MlflowException
        top = (params or {}).get("top") or None
        # MLflow turns {"text": [a, b]} into one row that holds both.
        cells = pd.Series(model_input["text"], dtype=object)
        texts = [text for cell in cells for text in (cell if isinstance(cell, list | np.ndarray) else [cell])]
        results = self.coder.predict(texts, top=top)
        return pd.DataFrame([result.as_json() for result in results], columns=["codes", "truncated"])


def _load_pyfunc(path: str) -> _Wrapper:
    return _Wrapper(Coder.load(path))


def save_pyfunc(model: Path, target: Path) -> None:
    import mlflow.pyfunc
    from mlflow.models import ModelSignature
    from mlflow.types import ColSpec, DataType, ParamSchema, ParamSpec, Schema
    from mlflow.types.schema import AnyType, Array, Object, Property

    text, integer, real, flag = DataType.string, DataType.long, DataType.double, DataType.boolean
    span = {"start": integer, "end": integer, "text": text, "weight": real}
    evidence = Object([*(Property(*item) for item in span.items()), Property("concept", text, required=False)])
    code = {"code": text, "title": text, "probability": real, "assigned": flag, "evidence": Array(evidence)}
    signature = ModelSignature(
        # Optional and of any type, so that every complaint about it is ours: MLflow's would quote the notes.
        Schema([ColSpec(AnyType(), "text", required=False)]),
        Schema(
            [
                ColSpec(Array(Object([Property(*item) for item in code.items()])), "codes"),
                ColSpec(flag, "truncated"),
            ]
        ),
        ParamSchema([ParamSpec("top", integer, 0)]),
    )
    warnings.filterwarnings("ignore", ".*input example was not provided")  # MLflow would load the model to try one
    mlflow.pyfunc.save_model(
        str(target),
        loader_module=__name__,
        data_path=str(model),
        signature=signature,
        pip_requirements=[f"icdlab=={version('icdlab')}"],
    )
