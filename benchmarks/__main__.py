import json
import secrets
import sys

from benchmarks import data, encoders, sweep, words

CASES = encoders.CASES | words.CASES | data.CASES | sweep.CASES

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(CASES):
        sys.exit(f"There is no case {unknown.pop()}; choose from {', '.join(CASES)}")
    for name in sys.argv[1:] or CASES:
        print(json.dumps(CASES[name].run(name, secrets.randbelow(2**31))), flush=True)
