# ShifaMind's claims, with the differences in its tables 1, 2, 4 and 5. It gives no margin, so 0.01 is icdlab's choice.
include: [_shifamind-variants]
evaluation:
  claims:
    - {statement: ShifaMind is as good as LAAT, model: shifamind, metric: macro_f1, as_good_as: [laat], margin: 0.01,
       published: {laat: 0.001}}
    - {statement: ShifaMind beats the other four ICD coders, model: shifamind, metric: macro_f1,
       better_than: [caml, plm-icd, kept, gki-icd],
       published: {caml: 0.038, plm-icd: 0.062, kept: 0.025, gki-icd: 0.064}}
    - {statement: ShifaMind beats Vanilla CBM, model: shifamind, metric: macro_f1, better_than: [vanilla-cbm],
       published: {vanilla-cbm: 0.548}}
    # The paper puts that gap down to the bottleneck's form. It did not run the control in these two.
    - {statement: ShifaMind still leads when Vanilla CBM's head learns faster, model: shifamind, metric: macro_f1,
       better_than: [vanilla-cbm-head-lr]}
    - {statement: "Against the paper: a faster head alone closes most of the gap", model: vanilla-cbm-head-lr,
       metric: macro_f1, closes_gap: {behind: vanilla-cbm, ahead: shifamind}}
    - {statement: ShifaMind leads on HEAD codes, model: shifamind, metric: macro_f1, group: HEAD,
       better_than: &all [laat, caml, plm-icd, kept, gki-icd, vanilla-cbm],
       published: {laat: 0.002, caml: 0.031, plm-icd: 0.043, kept: 0.020, gki-icd: 0.046, vanilla-cbm: 0.401}}
    - {statement: ShifaMind leads on MID codes, model: shifamind, metric: macro_f1, group: MID, better_than: *all,
       published: {laat: 0.007, caml: 0.051, plm-icd: 0.064, kept: 0.023, gki-icd: 0.064, vanilla-cbm: 0.598}}
    - {statement: ShifaMind is as good as LAAT on TAIL codes, model: shifamind, metric: macro_f1, group: TAIL,
       as_good_as: [laat], margin: 0.01, published: {laat: -0.005}}
    - {statement: ShifaMind beats all but LAAT on macro-AUC, model: shifamind, metric: macro_auc,
       better_than: &others [caml, plm-icd, kept, gki-icd, vanilla-cbm],
       published: {caml: 0.003, plm-icd: 0.013, kept: 0.001, gki-icd: 0.012, vanilla-cbm: 0.243}}
    - {statement: ShifaMind beats all but LAAT on P@5, model: shifamind, metric: precision_at_5, better_than: *others,
       published: {caml: 0.014, plm-icd: 0.024, kept: 0.004, gki-icd: 0.021, vanilla-cbm: 0.273}}
    - {statement: ShifaMind beats all but LAAT on R@8, model: shifamind, metric: recall_at_8, better_than: *others,
       published: {caml: 0.012, plm-icd: 0.031, kept: 0.012, gki-icd: 0.029, vanilla-cbm: 0.317}}
    - {statement: Cross-attention helps ShifaMind, model: shifamind, metric: macro_f1,
       better_than: [shifamind-no-cross-attention], published: {shifamind-no-cross-attention: 0.023}}
    - {statement: The alignment loss makes little difference, model: shifamind, metric: macro_f1,
       as_good_as: [shifamind-no-alignment], margin: 0.01, published: {shifamind-no-alignment: -0.003}}
