# CodiEsp has under 500 training notes. An epoch is few steps and validation is noisy, so models get more patience.
include: [_quick]
models:
  caml: &words
    words: {epochs: 30}
    training: {lr: 0.005, epochs: 40, patience: 6, plateau_patience: 2, batch_size: 8}
  multirescnn: *words
  dcan: *words
  laat: *words
  shifamind: &transformer {training: {epochs: 40, patience: 8, plateau_patience: 4, batch_size: 4}}
  vanilla-cbm: *transformer
  plm-icd: *transformer
  plm-ca: *transformer
  gki-icd: *transformer
