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
BACKBONES = ("caml", "multirescnn", "dcan", "laat")
MODELS = (*RECIPES, *(f"{backbone}+{wrapper}" for backbone in BACKBONES for wrapper in WRAPPERS))
