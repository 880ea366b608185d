include: [_top-50]
sweep: {run: [tfidf, ledger, caml, laat, plm-icd, vanilla-cbm, shifamind], seeds: 3}
