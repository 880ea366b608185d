include: [_edin]
source: {kind: mimic-iv, system: icd10, sensitivity: restricted, groups: [sex, age, insurance]}
validation:
  published: {train: 89099, val: 13378, test: 19802}
