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
evaluation:
  metric: macro_f1_present
  reference: laat+mcda
  # The differences are those in its tables 2 and 3. Its section 4.5 gives LAAT's gains by group in percent, read here
  # as points, and makes no claim against KSI on MultiResCNN.
  claims:
    - {statement: MCDA beats CAML and its KSI on macro-AUC, model: caml+mcda, metric: macro_auc,
       better_than: [caml, caml+ksi], published: {caml: 0.039, caml+ksi: 0.003}}
    - {statement: MCDA beats CAML and its KSI on top-10 recall, model: caml+mcda, metric: ksi_top10_recall,
       better_than: [caml, caml+ksi], published: {caml: 0.022, caml+ksi: 0.014}}
    - {statement: MCDA helps CAML most on codes with 1 to 10 notes, model: caml+mcda, metric: macro_auc,
       group: 1-10, gains_most_over: caml}
    - {statement: MCDA beats MultiResCNN on macro-AUC, model: multirescnn+mcda, metric: macro_auc,
       better_than: [multirescnn], published: {multirescnn: 0.019}}
    - {statement: MCDA beats MultiResCNN on top-10 recall, model: multirescnn+mcda, metric: ksi_top10_recall,
       better_than: [multirescnn], published: {multirescnn: 0.004}}
    - {statement: MCDA helps MultiResCNN most on codes with 1 to 10 notes, model: multirescnn+mcda, metric: macro_auc,
       group: 1-10, gains_most_over: multirescnn}
    - {statement: MCDA beats DCAN and its KSI on macro-AUC, model: dcan+mcda, metric: macro_auc,
       better_than: [dcan, dcan+ksi], published: {dcan: 0.051, dcan+ksi: 0.018}}
    - {statement: MCDA beats DCAN and its KSI on top-10 recall, model: dcan+mcda, metric: ksi_top10_recall,
       better_than: [dcan, dcan+ksi], published: {dcan: 0.009, dcan+ksi: 0.000}}
    - {statement: MCDA helps DCAN most on codes with 1 to 10 notes, model: dcan+mcda, metric: macro_auc,
       group: 1-10, gains_most_over: dcan}
    - {statement: MCDA beats LAAT and its KSI on macro-AUC, model: laat+mcda, metric: macro_auc,
       better_than: [laat, laat+ksi], published: {laat: 0.019, laat+ksi: 0.010}}
    - {statement: MCDA beats LAAT and its KSI on top-10 recall, model: laat+mcda, metric: ksi_top10_recall,
       better_than: [laat, laat+ksi], published: {laat: 0.009, laat+ksi: 0.007}}
    - {statement: MCDA helps LAAT most on codes with 1 to 10 notes, model: laat+mcda, metric: macro_auc,
       group: 1-10, gains_most_over: laat, published: {1-10: 0.051, 11-50: 0.021}}
    - {statement: Each part of MCDA helps, model: laat+mcda, metric: macro_f1_present,
       better_than: [mcda-no-label-specific, mcda-no-note-specific, mcda-no-note-concept, mcda-no-label-concept],
       published: {mcda-no-label-specific: 0.139, mcda-no-note-specific: 0.020, mcda-no-note-concept: 0.012,
                   mcda-no-label-concept: 0.017}}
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
