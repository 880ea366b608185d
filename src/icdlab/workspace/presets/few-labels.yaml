# English notes in ICD-10-CM, of which only tens or hundreds are coded. Every code counts, whether training has it or not.
include: [table]
source: {system: icd10}
cohort:
  labels: {min_count: 1}
  score_all_codes: true
concepts: {min_prevalence: 0.0}
validation: {min_split_size: 1, max_prevalence: 1.0}
sweep: {run: [ledger, starter], seeds: 1}
models:
  ledger: {starter: {}}
