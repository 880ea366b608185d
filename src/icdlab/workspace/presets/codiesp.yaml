include: [_few-notes]
source: {kind: codiesp, system: icd10, language: es, sensitivity: open}
cohort: {score_all_codes: true}
concepts: {min_prevalence: 0.0}
validation: {min_concept_coverage: 0.0}
sweep: {run: [tfidf], seeds: 1}
evaluation: {metric: map}
