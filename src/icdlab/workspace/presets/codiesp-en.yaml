include: [_few-notes, _shifamind-claims]
source: {kind: codiesp, system: icd10, language: en, sensitivity: open}
cohort:
  labels: {top: 50, level: category}
sweep: {run: [tfidf, ledger, caml, laat, vanilla-cbm, shifamind], seeds: 1}
evaluation: {metric: micro_f1_tuned}
