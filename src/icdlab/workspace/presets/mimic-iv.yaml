include: [_top-50]
sweep: {run: [tfidf, caml, laat, plm-icd, vanilla-cbm, shifamind], seeds: 3}
