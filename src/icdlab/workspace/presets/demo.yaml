include: [_shifamind-claims]
source: {kind: demo, system: icd10, sensitivity: synthetic}
cohort:
  labels: {top: 24, exclude: [Y92.9]}
  keep_unlabelled: false
sweep:
  run: [tfidf, ledger, caml, laat, plm-icd, kept, gki-icd, vanilla-cbm, shifamind, shifamind-no-alignment,
        shifamind-no-cross-attention, vanilla-cbm-head-lr]
  seeds: 3
explain: {pairs: 20, masking_pairs: 100}
models:  # their budgets of epochs keep the demo to a few minutes, and the report marks those that needed more
  caml:
    filters: 64
    dropout: 0.1
    training: &word-training
      {lr: 0.01, epochs: 6, batch_size: 16, schedule: linear, warmup: 0.1, clip: 1.0, select_by: map,
       start_at_prevalence: true}
  multirescnn: {kernels: [3, 5], filters: 16, training: *word-training}
  dcan: {channels: 64, projection: 64, freeze_vectors: false, label_smoothing: 0.0, training: *word-training}
  laat: {hidden: 48, attention: 48, dropout: 0.1, freeze_vectors: false, training: *word-training}
  mcda: {topics: 20, topic_iterations: 100}
  shifamind:
    encoder: &modernbert {name: "scratch:modernbert"}
    heads: 4
    attention_dropout: 0.0
    training: &transformer-training {<<: *word-training, lr: 0.003}
  vanilla-cbm: {encoder: *modernbert, training: *transformer-training}
  plm-icd: {encoder: &roberta {name: "scratch:roberta"}, training: {<<: *transformer-training, epochs: 4}}
  plm-ca: {encoder: *roberta, training: {<<: *transformer-training, epochs: 4}}
  gki-icd:
    encoder: {<<: *roberta, config: {num_hidden_layers: 1, hidden_dropout_prob: 0.05}}
    training: {<<: *transformer-training, epochs: 4}
  kept: {encoder: {name: "scratch:longformer"}, description_tokens: 3, training: *transformer-training}
