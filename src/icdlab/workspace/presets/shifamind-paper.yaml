include: [_top-50]
cohort:
  splits: {method: shifamind}
concepts: {min_prevalence: 0.0, assertions: negex}
validation:
  published: {train: 79742, val: 17088, test: 17088, labels: 50}
sweep:
  run: [caml, laat, plm-icd, kept, gki-icd, vanilla-cbm, shifamind, shifamind-no-alignment,
        shifamind-no-cross-attention, vanilla-cbm-head-lr]
  seeds: [42, 43, 44]
evaluation: {metric: macro_f1, reference: shifamind}
explain: {notes: 17088}
models:
  shifamind: &bottleneck
    encoder: {name: thomas-sounack/BioClinical-ModernBERT-base}
    max_tokens: 6144
    training: {lr: 0.00002, batch_size: 8, epochs: 5}
  vanilla-cbm: *bottleneck
