"""What MLflow calls to load a registered model and to predict with it."""

import os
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
        columns = ["codes", "truncated", "model"] + ["caveat"] * bool(self.coder.manifest.caveat)
        return pd.DataFrame([result.as_json() for result in results], columns=columns)


def _load_pyfunc(path: str) -> _Wrapper:
    return _Wrapper(Coder.load(Path(path), trust_code=os.environ.get("ICDLAB_TRUST_CODE") == "1"))
