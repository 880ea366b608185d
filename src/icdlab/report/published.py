"""The two papers' own figures, shown beside ours for their presets."""

SHIFAMIND = {
    "caml": (0.674, 0.716, 0.939, 0.954, 0.633, 0.508, 0.325, 0.698, 0.833, 0.942),
    "laat": (0.711, 0.746, 0.947, 0.961, 0.654, 0.521, 0.329, 0.718, 0.850, 0.950),
    "plm-icd": (0.650, 0.699, 0.929, 0.947, 0.623, 0.495, 0.317, 0.686, 0.814, 0.925),
    "kept": (0.687, 0.727, 0.941, 0.957, 0.643, 0.508, 0.323, 0.706, 0.833, 0.939),
    "gki-icd": (0.649, 0.700, 0.930, 0.949, 0.626, 0.496, 0.318, 0.689, 0.816, 0.928),
    "vanilla-cbm": (0.164, 0.372, 0.699, 0.779, 0.374, 0.317, 0.235, 0.396, 0.528, 0.708),
    "shifamind": (0.712, 0.735, 0.942, 0.959, 0.647, 0.517, 0.327, 0.711, 0.845, 0.947),
    "shifamind-no-alignment": (0.715, None, 0.945),
    "shifamind-no-cross-attention": (0.689, None, 0.936),
}
MCDA = {
    "caml": (0.855, 0.978, 0.257, 0.656, 0.806),
    "caml+ksi": (0.891, 0.980, 0.285, 0.659, 0.814),
    "caml+mcda": (0.894, 0.982, 0.300, 0.679, 0.828),
    "multirescnn": (0.864, 0.980, 0.301, 0.673, 0.823),
    "multirescnn+ksi": (0.892, 0.982, 0.320, 0.682, 0.830),
    "multirescnn+mcda": (0.883, 0.982, 0.284, 0.684, 0.827),
    "dcan": (0.847, 0.980, 0.260, 0.665, 0.822),
    "dcan+ksi": (0.880, 0.981, 0.302, 0.679, 0.831),
    "dcan+mcda": (0.898, 0.982, 0.311, 0.684, 0.831),
    "laat": (0.899, 0.983, 0.342, 0.687, 0.835),
    "laat+ksi": (0.908, 0.984, 0.352, 0.690, 0.837),
    "laat+mcda": (0.918, 0.984, 0.362, 0.702, 0.844),
    "mcda-no-label-specific": (0.872, 0.974, 0.223, 0.630, 0.772),
    "mcda-no-note-specific": (0.904, 0.983, 0.342, 0.686, 0.833),
    "mcda-no-note-concept": (0.915, 0.983, 0.350, 0.698, 0.842),
    "mcda-no-label-concept": (0.912, 0.984, 0.345, 0.698, 0.843),
}
RANKING = tuple(f"{rate}_at_{k}" for rate in ("precision", "recall") for k in (5, 8, 15))

# By preset: where the figures stand, their metrics, and a row per variant.
PUBLISHED: dict[str, tuple[str, tuple[str, ...], dict]] = {
    "shifamind-paper": (
        "ShifaMind (Syed and Lu), tables 1 and 2: MIMIC-IV, one seed",
        ("macro_f1", "micro_f1", "macro_auc", "micro_auc", *RANKING),
        SHIFAMIND,
    ),
    "mcda-paper": (
        "MCDA (Wang et al.), tables 2 and 3: MIMIC-III, mean of ten seeds",
        ("macro_auc", "micro_auc", "macro_f1_present", "micro_f1", "ksi_top10_recall"),
        MCDA,
    ),
}
