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
  prepare:
    cmd: icdlab stage prepare
    always_changed: true
    outs:
    - .icdlab/inputs/plan.json:
        persist: true
    - .icdlab/inputs/extract.json:
        persist: true
    - .icdlab/inputs/cohort.json:
        persist: true
    - .icdlab/inputs/concepts.json:
        persist: true
    - .icdlab/inputs/features.json:
        persist: true
    - .icdlab/inputs/validate.json:
        persist: true
    - .icdlab/inputs/promotion.json:
        persist: true
    - .icdlab/inputs/register.json:
        persist: true
  plan:
    cmd: icdlab stage plan
    deps:
    - .icdlab/fingerprints/plan
    - .icdlab/inputs/plan.json
    - params.yaml
    outs:
    - results/plan/variants.json:
        push: true
    - results/plan/features.json:
        push: true
  extract:
    cmd: icdlab stage extract
    deps:
    - .icdlab/fingerprints/extract
    - .icdlab/inputs/extract.json
    - data/linked/source
    params:
    - source
    outs:
    - data/extract:
        push: true
  cohort:
    cmd: icdlab stage cohort
    deps:
    - .icdlab/fingerprints/cohort
    - .icdlab/inputs/cohort.json
    - data/extract
    params:
    - cohort
    outs:
    - data/cohort:
        push: true
  concepts:
    cmd: icdlab stage concepts
    deps:
    - .icdlab/fingerprints/concepts
    - .icdlab/inputs/concepts.json
    - data/cohort
    params:
    - concepts
    outs:
    - data/concepts:
        push: true
  validate:
    cmd: icdlab stage validate
    deps:
    - .icdlab/fingerprints/validate
    - .icdlab/inputs/validate.json
    - data/cohort
    - data/concepts
    params:
    - validation
    outs:
    - results/validation.json:
        push: true
    - results/validation:
        push: true
  features:
    cmd: icdlab stage features
    deps:
    - .icdlab/fingerprints/features
    - .icdlab/inputs/features.json
    - data/cohort
    - results/validation.json
    - results/plan/features.json
    outs:
    - data/features:
        push: true
  train:
    cmd: icdlab stage train
    deps:
    - .icdlab/fingerprints/train
    - data/cohort
    - data/concepts
    - data/features
    - results/plan/variants.json
    - data/linked/models
    params:
    - sweep
    - models
    - search
    - evaluation.metric
    outs:
    - results/trials:
        push: true
  evaluate:
    cmd: icdlab stage evaluate
    deps:
    - .icdlab/fingerprints/evaluate
    - data/cohort
    - results/trials
    params:
    - evaluation
    outs:
    - results/evaluation.json:
        push: true
    - results/curves.csv:
        push: true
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
    - results/explanation:
        push: true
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
    - results/validation
    params:
    - preset
    outs:
    - results/report:
        push: true
  promotion:
    cmd: icdlab stage promotion
    deps:
    - .icdlab/inputs/promotion.json
    outs:
    - results/promoted:
        push: true
  register:
    cmd: icdlab stage register
    deps:
    - .icdlab/fingerprints/register
    - .icdlab/inputs/register.json
    - data/cohort
    - results/trials
    - results/evaluation.json
    - results/explanation
    - results/report
    - results/promoted
    params:
    - tracking
    outs:
    - results/registered.json:
        push: true
        persist: true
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
