include: [_quick]
source: {kind: table, system: none, sensitivity: restricted}
cohort:
  labels: {min_count: 5}
validation: {min_concept_coverage: 0.0, min_join_coverage: 0.5}  # a note may rightly have no code
sweep: {run: [tfidf, ledger, caml, laat], seeds: 3}
evaluation: {metric: micro_f1_tuned}
