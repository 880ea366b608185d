import json
import secrets
import sys
from importlib.util import find_spec

from benchmarks import data, encoders, sweep, words

CASES = encoders.CASES | words.CASES | data.CASES | sweep.CASES
NEEDS = {"concepts": "negspacy", "sweep": "ray"}  # which a bare GPU host lacks

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(CASES):
        sys.exit(f"There is no case {unknown.pop()}; choose from {', '.join(CASES)}")
    for name in sys.argv[1:] or CASES:
        if name in NEEDS and not find_spec(NEEDS[name]):
            print(json.dumps({"case": name, "skipped": f"{NEEDS[name]} is not installed"}), flush=True)
        else:
            print(json.dumps(CASES[name].run(name, secrets.randbelow(2**31))), flush=True)
