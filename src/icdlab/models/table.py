"""The table of models. A new one is a file and a line here."""

# Modules are imported on use, so that models without torch load without it.
RECIPES = {
    "tfidf": "tfidf.Tfidf",
    "caml": "caml.Caml",
    "multirescnn": "multirescnn.MultiResCnn",
    "dcan": "dcan.Dcan",
    "laat": "laat.Laat",
    "plm-icd": "plm_icd.PlmIcd",
    "plm-ca": "plm_ca.PlmCa",
    "kept": "kept.Kept",
    "gki-icd": "gki_icd.GkiIcd",
    "vanilla-cbm": "vanilla_cbm.VanillaCbm",
    "shifamind": "shifamind.ShifaMind",
    "starter": "starter.recipe.Starter",
    "ledger": "ledger.recipe.Ledger",
}
WRAPPERS = {"ksi": "ksi.Ksi", "mcda": "mcda.Mcda"}
# A model's version is part of its trials' keys, and is 1 unless listed. It goes up when the same settings and features
# come to give other predictions, through its code or a library's. `tests/test_golden.py` fails until it does.
VERSIONS = {"tfidf": 2, "ledger": 2, "laat": 2}
BACKBONES = ("caml", "multirescnn", "dcan", "laat")
MODELS = (*RECIPES, *(f"{backbone}+{wrapper}" for backbone in BACKBONES for wrapper in WRAPPERS))
# icdlab 0.2 keyed a model by a hash of its source. These versions still go by that hash, so that their trials stay.
SOURCE_HASHES = {
    "plm-icd 1": "e4fb097fbc42c72e0968",
    "plm-ca 1": "78db8d7ffea6f578cc5f",
    "kept 1": "23c2e64120cd50affb29",
    "gki-icd 1": "c0889ffc5261c10b6add",
    "vanilla-cbm 1": "973c2d6d3dfc219e3ea1",
    "shifamind 1": "12353807e2c7d5dc2055",
    "starter 1": "cdaf461cf79a75f059f2",
    "rules of starter 1": "eb2b7d81d21adea8a845",
}


def as_stored(version: str) -> str:
    return SOURCE_HASHES.get(version, version)
