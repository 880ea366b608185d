include: [_edin]
source: {kind: mimic-iii, system: icd9, sensitivity: restricted, groups: [sex, age, insurance]}
validation:
  published: {train: 38401, val: 5577, test: 8734}
