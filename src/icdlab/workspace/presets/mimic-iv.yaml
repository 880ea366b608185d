include: [_top-50]
sweep: {run: [tfidf, ledger, caml, laat, plm-icd, vanilla-cbm, shifamind], seeds: 3}
models:  # the word models' own settings already train until validation stops improving
  plm-icd: &until-no-gain {training: {epochs: 20, patience: 3, select_by: map}}
  gki-icd: *until-no-gain
  kept: *until-no-gain
  vanilla-cbm: *until-no-gain
  shifamind: *until-no-gain
