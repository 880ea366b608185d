# The settings of this workspace. docs/settings.md in icdlab's repository explains each.
format: 2

preset: demo

source:
  kind: demo
  paths: []
  system: icd10
  language: en
  sensitivity: synthetic
  columns:
    id: id
    text: text
    codes: codes
    patient_id: patient_id
    split: split
  titles: null
  evidence: null
  patients: 1200

knowledge:
  articles: null

cohort:
  labels:
    top: 24
    min_count: 1
    codes: []
    exclude: [Y92.9]
    level: full
    procedures: false
    with_article: false
    count_in: train
  splits:
    method: patients
    val: 0.15
    test: 0.15
    seed: 42
    file: null
  keep_unlabelled: false
  score_all_codes: false

concepts:
  vocabulary: null
  min_prevalence: 0.01
  assertions: context

validation:
  min_split_size: 10
  split_tolerance: 0.05
  min_train_positives: 1
  max_prevalence: 0.99
  max_drift: 0.1
  max_shared_patients: 0
  max_duplicate_share: 0.01
  max_empty_share: 0.01
  min_join_coverage: 0.9
  min_concept_coverage: 0.5
  published: {}

sweep:
  run: [tfidf, ledger, caml, laat, plm-icd, kept, gki-icd, vanilla-cbm, shifamind, shifamind-no-alignment,
    shifamind-no-cross-attention]
  seeds: 3
  keep_weights: best

resources:
  cpus: null
  gpus: null
  checkpoint_seconds: 30.0
  store: .icdlab/store
  address: null
  storage: null

evaluation:
  metric: macro_f1_tuned
  reference: null
  replicates: 1000
  seed: 42

explain:
  notes: 2000
  masking_pairs: 100
  pairs: 20
  words: [2, 5, 10, 20, 50]
  span_notes: 250
  cases: 2
  seed: 42

tracking:
  name: icdlab
  uri: null

sharing:
  cluster: false
  tracker: false
  dvc_remote: false

search: {}

models:
  shifamind-no-alignment:
    extends: shifamind
    alignment_weight: 0.0
  shifamind-no-cross-attention:
    extends: shifamind
    cross_attention: false
  shifamind-named-queries:
    extends: shifamind
    named_queries: true
  vanilla-cbm-head-lr:
    extends: vanilla-cbm
    training:
      head_lr: 0.01
  caml:
    filters: 64
    dropout: 0.1
    training:
      lr: 0.01
      epochs: 6
      batch_size: 16
      schedule: linear
      warmup: 0.1
      clip: 1.0
      select_by: map
      start_at_prevalence: true
  multirescnn:
    kernels: [3, 5]
    filters: 16
    training:
      lr: 0.01
      epochs: 6
      batch_size: 16
      schedule: linear
      warmup: 0.1
      clip: 1.0
      select_by: map
      start_at_prevalence: true
  dcan:
    channels: 64
    projection: 64
    freeze_vectors: false
    label_smoothing: 0.0
    training:
      lr: 0.01
      epochs: 6
      batch_size: 16
      schedule: linear
      warmup: 0.1
      clip: 1.0
      select_by: map
      start_at_prevalence: true
  laat:
    hidden: 48
    attention: 48
    dropout: 0.1
    freeze_vectors: false
    training:
      lr: 0.01
      epochs: 6
      batch_size: 16
      schedule: linear
      warmup: 0.1
      clip: 1.0
      select_by: map
      start_at_prevalence: true
  mcda:
    topics: 20
    topic_iterations: 100
  shifamind:
    encoder:
      name: scratch:modernbert
    heads: 4
    attention_dropout: 0.0
    training:
      lr: 0.003
      epochs: 6
      batch_size: 16
      schedule: linear
      warmup: 0.1
      clip: 1.0
      select_by: map
      start_at_prevalence: true
  vanilla-cbm:
    encoder:
      name: scratch:modernbert
    training:
      lr: 0.003
      epochs: 6
      batch_size: 16
      schedule: linear
      warmup: 0.1
      clip: 1.0
      select_by: map
      start_at_prevalence: true
  plm-icd:
    encoder:
      name: scratch:roberta
    training:
      lr: 0.003
      epochs: 4
      batch_size: 16
      schedule: linear
      warmup: 0.1
      clip: 1.0
      select_by: map
      start_at_prevalence: true
  plm-ca:
    encoder:
      name: scratch:roberta
    training:
      lr: 0.003
      epochs: 4
      batch_size: 16
      schedule: linear
      warmup: 0.1
      clip: 1.0
      select_by: map
      start_at_prevalence: true
  gki-icd:
    encoder:
      name: scratch:roberta
      config:
        num_hidden_layers: 1
        hidden_dropout_prob: 0.05
    training:
      lr: 0.003
      epochs: 4
      batch_size: 16
      schedule: linear
      warmup: 0.1
      clip: 1.0
      select_by: map
      start_at_prevalence: true
  kept:
    encoder:
      name: scratch:longformer
    description_tokens: 3
    training:
      lr: 0.003
      epochs: 6
      batch_size: 16
      schedule: linear
      warmup: 0.1
      clip: 1.0
      select_by: map
      start_at_prevalence: true
