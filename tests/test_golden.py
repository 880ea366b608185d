import json

import pytest
from golden import ADVICE, CASES, RECORDS, TOLERANCE, declared, predictions


@pytest.mark.parametrize("name", CASES)
def test_equal_keys_train_equal_models(name, tmp_path):
    record = json.loads(RECORDS.read_text())[name]
    assert record["declared"] == declared(name), "its key has changed, so run `python tests/golden.py`"
    assert predictions(name, tmp_path) == pytest.approx(record["predictions"], abs=TOLERANCE), ADVICE
