# Edin et al. 2023: every code seen ten times, their split of patients and their training recipe.
cohort:
  labels: {min_count: 10, procedures: true, count_in: notes}
  splits: {method: stratified-patients, val: 0.10, test: 0.15, seed: 10}
  keep_unlabelled: false
validation: {min_train_positives: 0}
sweep: {run: [tfidf, ledger, caml, multirescnn, laat, plm-icd, plm-ca], seeds: 10}
evaluation: {metric: micro_f1_tuned}
models:
  caml:
    words: &words {skip_gram: false}
    kernel: 10
    filters: 50
    dropout: 0.2
    training: &training
      {lr: 0.005, weight_decay: 0.001, batch_size: 8, epochs: 20, schedule: linear, warmup: 2000, select_by: map,
       patience: null}
  multirescnn:
    {words: *words, max_tokens: 4000, training: {<<: *training, lr: 0.0005, weight_decay: 0.0001, batch_size: 16}}
  laat: {words: *words, freeze_vectors: false, training: {<<: *training, lr: 0.001}}
  plm-icd: {max_tokens: 4000, training: {<<: *training, lr: 0.00005, weight_decay: 0.0, batch_size: 16}}
