# The settings of this workspace. docs/settings.md in icdlab's repository explains each.
format: 2

preset: demo

source:
  kind: demo
  paths: []
  system: icd10
  language: en
  sensitivity: synthetic
  open_paths: []
  columns:
    id: id
    text: text
    codes: codes
    patient_id: patient_id
    split: split
    encounter: encounter
    line: line
    date: date
  ids:
    patients: ask
    notes: ask
  dates: auto
  suffixes: ask
  groups: []
  reviewed: []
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
    val_from: null
    test_from: null
    file: null
  keep_unlabelled: false
  score_all_codes: false
  codes_denied: false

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
    shifamind-no-cross-attention, vanilla-cbm-head-lr]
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
  claims:
  - statement: ShifaMind is as good as LAAT
    model: shifamind
    metric: macro_f1
    as_good_as: [laat]
    margin: 0.01
    published:
      laat: 0.001
  - statement: ShifaMind beats the other four ICD coders
    model: shifamind
    metric: macro_f1
    better_than: [caml, plm-icd, kept, gki-icd]
    published:
      caml: 0.038
      plm-icd: 0.062
      kept: 0.025
      gki-icd: 0.064
  - statement: ShifaMind beats Vanilla CBM
    model: shifamind
    metric: macro_f1
    better_than: [vanilla-cbm]
    published:
      vanilla-cbm: 0.548
  - statement: ShifaMind still leads when Vanilla CBM's head learns faster
    model: shifamind
    metric: macro_f1
    better_than: [vanilla-cbm-head-lr]
  - statement: 'Against the paper: a faster head alone closes most of the gap'
    model: vanilla-cbm-head-lr
    metric: macro_f1
    closes_gap:
      behind: vanilla-cbm
      ahead: shifamind
      share: 0.5
  - statement: ShifaMind leads on HEAD codes
    model: shifamind
    metric: macro_f1
    group: HEAD
    better_than: [laat, caml, plm-icd, kept, gki-icd, vanilla-cbm]
    published:
      laat: 0.002
      caml: 0.031
      plm-icd: 0.043
      kept: 0.02
      gki-icd: 0.046
      vanilla-cbm: 0.401
  - statement: ShifaMind leads on MID codes
    model: shifamind
    metric: macro_f1
    group: MID
    better_than: [laat, caml, plm-icd, kept, gki-icd, vanilla-cbm]
    published:
      laat: 0.007
      caml: 0.051
      plm-icd: 0.064
      kept: 0.023
      gki-icd: 0.064
      vanilla-cbm: 0.598
  - statement: ShifaMind is as good as LAAT on TAIL codes
    model: shifamind
    metric: macro_f1
    group: TAIL
    as_good_as: [laat]
    margin: 0.01
    published:
      laat: -0.005
  - statement: ShifaMind beats all but LAAT on macro-AUC
    model: shifamind
    metric: macro_auc
    better_than: [caml, plm-icd, kept, gki-icd, vanilla-cbm]
    published:
      caml: 0.003
      plm-icd: 0.013
      kept: 0.001
      gki-icd: 0.012
      vanilla-cbm: 0.243
  - statement: ShifaMind beats all but LAAT on P@5
    model: shifamind
    metric: precision_at_5
    better_than: [caml, plm-icd, kept, gki-icd, vanilla-cbm]
    published:
      caml: 0.014
      plm-icd: 0.024
      kept: 0.004
      gki-icd: 0.021
      vanilla-cbm: 0.273
  - statement: ShifaMind beats all but LAAT on R@8
    model: shifamind
    metric: recall_at_8
    better_than: [caml, plm-icd, kept, gki-icd, vanilla-cbm]
    published:
      caml: 0.012
      plm-icd: 0.031
      kept: 0.012
      gki-icd: 0.029
      vanilla-cbm: 0.317
  - statement: Cross-attention helps ShifaMind
    model: shifamind
    metric: macro_f1
    better_than: [shifamind-no-cross-attention]
    published:
      shifamind-no-cross-attention: 0.023
  - statement: The alignment loss makes little difference
    model: shifamind
    metric: macro_f1
    as_good_as: [shifamind-no-alignment]
    margin: 0.01
    published:
      shifamind-no-alignment: -0.003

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
  shifamind-no-alignment: {extends: shifamind, alignment_weight: 0.0, start_from: inherit, max_tokens: inherit,
    training: {lr: inherit, head_lr: inherit, weight_decay: inherit, eps: inherit, clip: inherit, batch_size: inherit,
      pass_tokens: inherit, epochs: inherit, schedule: inherit, warmup: inherit, plateau_factor: inherit,
      plateau_patience: inherit, select_by: inherit, patience: inherit, precision: inherit, deterministic: inherit,
      start_at_prevalence: inherit}, encoder: {name: inherit, revision: inherit, config: {}, chunk: inherit,
      chunk_markers: inherit, attention_dropout: inherit, checkpointing: inherit}, focal_alpha: inherit,
    focal_gamma: inherit, diagnosis_weight: inherit, concept_weight: inherit, heads: inherit, attention_dropout: inherit,
    cross_attention: inherit, named_queries: inherit}
  shifamind-no-cross-attention: {extends: shifamind, cross_attention: false, start_from: inherit, max_tokens: inherit,
    training: {lr: inherit, head_lr: inherit, weight_decay: inherit, eps: inherit, clip: inherit, batch_size: inherit,
      pass_tokens: inherit, epochs: inherit, schedule: inherit, warmup: inherit, plateau_factor: inherit,
      plateau_patience: inherit, select_by: inherit, patience: inherit, precision: inherit, deterministic: inherit,
      start_at_prevalence: inherit}, encoder: {name: inherit, revision: inherit, config: {}, chunk: inherit,
      chunk_markers: inherit, attention_dropout: inherit, checkpointing: inherit}, focal_alpha: inherit,
    focal_gamma: inherit, diagnosis_weight: inherit, concept_weight: inherit, heads: inherit, attention_dropout: inherit,
    alignment_weight: inherit, named_queries: inherit}
  shifamind-named-queries:
    extends: shifamind
    named_queries: true
  vanilla-cbm-head-lr: {extends: vanilla-cbm, training: {head_lr: 0.01, lr: inherit, weight_decay: inherit,
      eps: inherit, clip: inherit, batch_size: inherit, pass_tokens: inherit, epochs: inherit, schedule: inherit,
      warmup: inherit, plateau_factor: inherit, plateau_patience: inherit, select_by: inherit, patience: inherit,
      precision: inherit, deterministic: inherit, start_at_prevalence: inherit}, start_from: inherit,
    max_tokens: inherit, encoder: {name: inherit, revision: inherit, config: {}, chunk: inherit, chunk_markers: inherit,
      attention_dropout: inherit, checkpointing: inherit}, focal_alpha: inherit, focal_gamma: inherit,
    diagnosis_weight: inherit, concept_weight: inherit}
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
      head_lr: null
      weight_decay: 0.0
      eps: 1.0e-08
      pass_tokens: null
      plateau_factor: 0.9
      plateau_patience: 2
      patience: 10
      precision: auto
      deterministic: true
    start_from: null
    max_tokens: 4000
    words:
      min_patients: 3
      size: 100
      skip_gram: true
      epochs: 5
    freeze_vectors: false
    label_smoothing: 0.0
    kernel: 4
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
      head_lr: null
      weight_decay: 0.0
      eps: 1.0e-08
      pass_tokens: null
      plateau_factor: 0.9
      plateau_patience: 2
      patience: 5
      precision: auto
      deterministic: true
    start_from: null
    max_tokens: 4000
    words:
      min_patients: 3
      size: 100
      skip_gram: true
      epochs: 5
    label_smoothing: 0.0
  mcda:
    topics: 20
    topic_iterations: 100
  shifamind:
    encoder:
      name: scratch:modernbert
      revision: null
      config: {}
      chunk: null
      chunk_markers: true
      attention_dropout: null
      checkpointing: false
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
      head_lr: null
      weight_decay: 0.01
      eps: 1.0e-08
      pass_tokens: null
      plateau_factor: 0.9
      plateau_patience: 2
      patience: null
      precision: auto
      deterministic: true
    start_from: null
    max_tokens: 6144
    focal_alpha: 0.75
    focal_gamma: 2.0
    diagnosis_weight: 2.0
    concept_weight: 0.3
    alignment_weight: 0.5
    cross_attention: true
    named_queries: false
  vanilla-cbm:
    encoder:
      name: scratch:modernbert
      revision: null
      config: {}
      chunk: null
      chunk_markers: true
      attention_dropout: null
      checkpointing: false
    training:
      lr: 0.003
      epochs: 6
      batch_size: 16
      schedule: linear
      warmup: 0.1
      clip: 1.0
      select_by: map
      start_at_prevalence: true
      head_lr: null
      weight_decay: 0.01
      eps: 1.0e-08
      pass_tokens: null
      plateau_factor: 0.9
      plateau_patience: 2
      patience: null
      precision: auto
      deterministic: true
    start_from: null
    max_tokens: 6144
    focal_alpha: 0.75
    focal_gamma: 2.0
    diagnosis_weight: 2.0
    concept_weight: 0.3
  plm-icd:
    encoder:
      name: scratch:roberta
      revision: null
      config: {}
      chunk: 128
      chunk_markers: false
      attention_dropout: null
      checkpointing: false
    training:
      lr: 0.003
      epochs: 4
      batch_size: 16
      schedule: linear
      warmup: 0.1
      clip: 1.0
      select_by: map
      start_at_prevalence: true
      head_lr: null
      weight_decay: 0.0
      eps: 1.0e-08
      pass_tokens: null
      plateau_factor: 0.9
      plateau_patience: 2
      patience: null
      precision: auto
      deterministic: true
    start_from: null
    max_tokens: 3072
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
      revision: null
      chunk: 128
      chunk_markers: false
      attention_dropout: null
      checkpointing: false
    training:
      lr: 0.003
      epochs: 4
      batch_size: 16
      schedule: linear
      warmup: 0.1
      clip: 1.0
      select_by: map
      start_at_prevalence: true
      head_lr: null
      weight_decay: 0.0
      eps: 1.0e-08
      pass_tokens: null
      plateau_factor: 0.9
      plateau_patience: 2
      patience: null
      precision: auto
      deterministic: true
    start_from: null
    max_tokens: 3072
    similarity_weight: 0.5
    rdrop_weight: 10.0
  kept:
    encoder:
      name: scratch:longformer
      revision: null
      config: {}
      chunk: null
      chunk_markers: true
      attention_dropout: null
      checkpointing: false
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
      head_lr: null
      weight_decay: 0.001
      eps: 1.0e-07
      pass_tokens: null
      plateau_factor: 0.9
      plateau_patience: 2
      patience: null
      precision: auto
      deterministic: true
    start_from: null
    max_tokens: 4096
  tfidf:
    min_patients: 3
    max_terms: 200000
    inverse_penalty: 100.0
  ledger:
    start_from: null
    vocabulary: null
    near_matches: false
    encoder: null
    fit_on_validation: false
    folds: 5
    steps: 400
    penalty: 2.0
    min_patients: 3
    starter: null
