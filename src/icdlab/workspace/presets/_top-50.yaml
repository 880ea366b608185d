include: [_shifamind-claims]
source: {kind: mimic-iv, system: icd10, sensitivity: restricted, groups: [sex, age, insurance]}
cohort:
  labels: {top: 50, exclude: [Y92.9, Y92.230, Z20.822], count_in: table}
  splits: {val: 0.15, test: 0.15, seed: 42}
  keep_unlabelled: false
