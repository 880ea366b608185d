models:
  shifamind-no-alignment: {extends: shifamind, alignment_weight: 0.0}
  shifamind-no-cross-attention: {extends: shifamind, cross_attention: false}
  shifamind-named-queries: {extends: shifamind, named_queries: true}
  vanilla-cbm-head-lr: {extends: vanilla-cbm, training: {head_lr: 0.01}}
