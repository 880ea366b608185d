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

    def predict(self, model_input: Any) -> Any:
        import pandas as pd

        if not isinstance(model_input, dict | pd.DataFrame) or "text" not in model_input:
            raise IcdlabError("the input needs a column named text")  # its server adds the notes to an MlflowException
        texts, tops = (np.atleast_1d(np.asarray(model_input.get(name), object)).tolist() for name in ("text", "top"))
        if not all(top is None or type(top) is int for top in tops) or len(set(tops)) > 1:
            raise IcdlabError("top is one whole number for all notes")
        results = self.coder.predict(texts, top=next(iter(tops), None))
        return pd.DataFrame([result.as_json() for result in results], columns=["codes", "truncated"])


def _load_pyfunc(path: str) -> _Wrapper:
    return _Wrapper(Coder.load(path))


def save_pyfunc(model: Path, target: Path) -> None:
    import mlflow.pyfunc
    from mlflow.models import ModelSignature
    from mlflow.types import ColSpec, DataType, Schema
    from mlflow.types.schema import Array, Object, Property

    text, integer, real, flag = DataType.string, DataType.long, DataType.double, DataType.boolean
    span = {"start": integer, "end": integer, "text": text, "weight": real}
    evidence = Object([*(Property(*item) for item in span.items()), Property("concept", text, required=False)])
    code = {"code": text, "title": text, "probability": real, "assigned": flag, "evidence": Array(evidence)}
    columns = [ColSpec(Array(Object([Property(*item) for item in code.items()])), "codes"), ColSpec(flag, "truncated")]
    # It has no inputs and no parameters, since MLflow's complaints about either would quote the notes.
    signature = ModelSignature(outputs=Schema(columns))
    warnings.filterwarnings("ignore", ".*input example was not provided")  # MLflow would load the model to try one
    mlflow.pyfunc.save_model(
        str(target),
        loader_module=__name__,
        data_path=str(model),
        signature=signature,
        pip_requirements=[f"icdlab=={version('icdlab')}"],
    )
