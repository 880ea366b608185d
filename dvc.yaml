stages:
  fingerprint:
    cmd: icdlab stage fingerprint
    always_changed: true
    outs:
    - .icdlab/fingerprints/plan
    - .icdlab/fingerprints/extract
    - .icdlab/fingerprints/cohort
    - .icdlab/fingerprints/concepts
    - .icdlab/fingerprints/validate
    - .icdlab/fingerprints/features
    - .icdlab/fingerprints/train
    - .icdlab/fingerprints/evaluate
    - .icdlab/fingerprints/explain
    - .icdlab/fingerprints/report
    - .icdlab/fingerprints/register
  plan:
    cmd: icdlab stage plan
    deps:
    - .icdlab/fingerprints/plan
    params:
    - source
    - knowledge
    - cohort
    - concepts
    - validation
    - sweep
    - models
    - search
    - resources
    - evaluation
    - explain
    - tracking
    outs:
    - results/plan/variants.json
    - results/plan/features.json
  extract:
    cmd: icdlab stage extract
    deps:
    - .icdlab/fingerprints/extract
    params:
    - source
    outs:
    - data/extract
  cohort:
    cmd: icdlab stage cohort
    deps:
    - .icdlab/fingerprints/cohort
    - data/extract
    params:
    - cohort
    outs:
    - data/cohort
  concepts:
    cmd: icdlab stage concepts
    deps:
    - .icdlab/fingerprints/concepts
    - data/cohort
    params:
    - concepts
    outs:
    - data/concepts
  validate:
    cmd: icdlab stage validate
    deps:
    - .icdlab/fingerprints/validate
    - data/cohort
    - data/concepts
    params:
    - validation
    outs:
    - results/validation.json
  features:
    cmd: icdlab stage features
    deps:
    - .icdlab/fingerprints/features
    - data/cohort
    - results/validation.json
    - results/plan/features.json
    outs:
    - data/features
  train:
    cmd: icdlab stage train
    deps:
    - .icdlab/fingerprints/train
    - data/cohort
    - data/concepts
    - data/features
    - results/plan/variants.json
    params:
    - sweep.keep_weights
    - evaluation.metric
    outs:
    - results/trials
  evaluate:
    cmd: icdlab stage evaluate
    deps:
    - .icdlab/fingerprints/evaluate
    - data/cohort
    - results/trials
    params:
    - evaluation
    outs:
    - results/evaluation.json
    - results/curves.csv
    metrics:
    - metrics.json:
        cache: false
  explain:
    cmd: icdlab stage explain
    deps:
    - .icdlab/fingerprints/explain
    - data/cohort
    - data/concepts
    - results/trials
    params:
    - explain
    - evaluation.metric
    outs:
    - results/explanation
  report:
    cmd: icdlab stage report
    deps:
    - .icdlab/fingerprints/report
    - data/cohort
    - results/trials
    - results/evaluation.json
    - results/explanation
    - data/concepts
    - data/features
    - results/validation.json
    params:
    - preset
    outs:
    - results/report
  register:
    cmd: icdlab stage register
    deps:
    - .icdlab/fingerprints/register
    - data/cohort
    - results/trials
    - results/evaluation.json
    - results/explanation
    - results/report
    params:
    - tracking
    outs:
    - results/registered.json
plots:
- Validation MAP:
    x: epoch
    y:
      results/curves.csv: val_map
    template: .dvc/curves.json
- Training loss:
    x: epoch
    y:
      results/curves.csv: train_loss
    template: .dvc/curves.json
