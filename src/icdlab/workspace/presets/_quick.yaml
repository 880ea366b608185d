# Settings that suit a few thousand short notes on a CPU. The papers' own are each model's defaults.
# Each model trains until three epochs bring nothing on validation, within a budget of `epochs`.
explain: {pairs: 20, masking_pairs: 200}
models:
  caml:
    words: &words {epochs: 15}
    filters: 256
    dropout: 0.3
    training: &word-training
      {lr: 0.003, epochs: 30, patience: 3, batch_size: 16, schedule: plateau, plateau_factor: 0.3, plateau_patience: 1,
       warmup: 0.01, clip: 1.0, select_by: map, start_at_prevalence: true}
  multirescnn: {words: *words, kernels: [3, 5, 9], max_tokens: 4000, training: *word-training}
  dcan:
    {words: *words, channels: 128, projection: 128, freeze_vectors: false, label_smoothing: 0.0, max_tokens: 4000,
     training: *word-training}
  laat: {words: *words, hidden: 128, attention: 128, freeze_vectors: false, training: *word-training}
  mcda: {topics: 50, topic_iterations: 200}
  shifamind: &bottleneck
    encoder: &encoder
      {name: sentence-transformers/all-MiniLM-L6-v2, chunk: 128, chunk_markers: true, attention_dropout: 0.0}
    training: &transformer-training {<<: *word-training, lr: 0.0001, head_lr: 0.001, epochs: 20}
  vanilla-cbm: {<<: *bottleneck, training: {<<: *transformer-training, head_lr: 0.01}}
  plm-icd: {encoder: *encoder, training: {<<: *transformer-training, head_lr: 0.003}}
  plm-ca: {encoder: *encoder, training: *transformer-training}
  gki-icd: {encoder: *encoder, training: *transformer-training}
  kept:
    training: {epochs: 20, patience: 3, schedule: plateau, plateau_factor: 0.3, plateau_patience: 1, select_by: map}
