# CodiEsp has under 500 training notes, so an epoch is few steps.
include: [_quick]
models:
  caml: &words {words: {epochs: 30}, training: {lr: 0.005, epochs: 12, batch_size: 8}}
  multirescnn: *words
  dcan: *words
  laat: *words
  shifamind: &transformer {training: {epochs: 4, batch_size: 4}}
  vanilla-cbm: *transformer
  plm-icd: *transformer
  gki-icd: *transformer
