include: [_quick]
source: {kind: table, system: none, sensitivity: restricted}
cohort:
  labels: {min_count: 5}
validation: {min_concept_coverage: 0.0}
sweep: {run: [tfidf, ledger, caml, laat], seeds: 3}
evaluation: {metric: micro_f1_tuned}
