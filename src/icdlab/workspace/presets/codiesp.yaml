include: [_few-notes]
source: {kind: codiesp, system: icd10, language: es, sensitivity: open}
cohort: {score_all_codes: true}
concepts: {min_prevalence: 0.0}
validation: {min_concept_coverage: 0.0}
sweep: {run: [ledger, tfidf], seeds: 1}
evaluation: {metric: map}
models:
  ledger: {near_matches: true, fit_on_validation: true, folds: 10, steps: 1000}
  shifamind: &multilingual {encoder: {name: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2}}
  vanilla-cbm: *multilingual
  plm-icd: *multilingual
  plm-ca: *multilingual
  gki-icd: *multilingual
