source: {kind: mimic-iii, system: icd9, sensitivity: restricted, groups: [sex, age, insurance]}
cohort:
  labels: {level: three-characters, with_article: true, count_in: notes}
  splits: {method: ksi, val: 0.1, test: 0.2, seed: 42}
concepts: {assertions: negex}
validation:
  min_train_positives: 0
  published: {train: 36904, val: 5273, test: 10545, labels: 344}
sweep:
  # The fifth ablation, without medical concepts, is `laat` itself.
  run: [caml, caml+ksi, caml+mcda, multirescnn, multirescnn+ksi, multirescnn+mcda, dcan, dcan+ksi, dcan+mcda,
        laat, laat+ksi, laat+mcda, mcda-no-label-specific, mcda-no-note-specific, mcda-no-note-concept,
        mcda-no-label-concept]
  seeds: 10
evaluation: {metric: macro_f1_present, reference: laat+mcda}
models:
  # The paper gives no settings beyond Adam's defaults and "as KSI does", so these are KSI's.
  caml:
    kernel: 10
    filters: 300
    dropout: 0.2
    words: &words {skip_gram: false}
    max_tokens: 20000
    training: &training
      {lr: 0.001, batch_size: 32, epochs: 100, schedule: constant, select_by: ksi_top10_recall, patience: 5}
  multirescnn: &backbone {words: *words, max_tokens: 20000, training: *training}
  dcan: *backbone
  laat: *backbone
  mcda: {topics: 100}
  mcda-no-label-specific: {extends: laat+mcda, label_specific: false}
  mcda-no-note-specific: {extends: laat+mcda, note_specific: false}
  mcda-no-note-concept: {extends: laat+mcda, note_topics: false}
  mcda-no-label-concept: {extends: laat+mcda, label_topics: false}
