# What the Official Guidelines for Coding and Reporting add to the tabular list's own notes. Codes stand for all below them.

# "With" is presumed between these conditions (I.A.15, I.C.9.a). The combination takes the place of the first.
combinations:
  - {code: I13.0, of: [I10, I50, N18]}
  - {code: I11.0, of: [I10, I50]}
  - {code: I12.0, of: [I10, N18.5-N18.6]}
  - {code: I12.9, of: [I10, N18]}
  - {code: E11.22, of: [E11.9, N18]}
  - {code: E11.40, of: [E11.9, G62.9]}
  - {code: E11.51, of: [E11.9, I73.9]}
  - {code: E11.65, of: [E11.9, R73.9]}
  - {code: E11.621, of: [E11.9, L97.4-L97.5]}
  - {code: E10.22, of: [E10.9, N18]}
  - {code: I25.119, of: [I25.10, I20.9]}
  - {code: I25.110, of: [I25.10, I20.0]}
  - {code: J44.0, of: [J44.9, J12-J22]}
  - {code: R11.2, of: [R11.0, R11.1]}

# A symptom that is routinely part of a diagnosis is not coded beside it (I.B.5).
explained:
  R00-R03: I10-I52
  R04-R09: I20-I52 J00-J99 K21 U07
  R10-R19: A00-A09 K20-K95 N10-N23 N39 G43
  R20: G54-G64 E10.4 E11.4 M50-M54
  R21: A69 B00-B09 L00-L99
  R30-R39: N10-N53
  R42: H81
  R50-R53: A00-B99 J00-J22 N10-N39 G43-G44 D50-D64 S06 U07
  R60: I50 I82-I87 S00-S99
  R73: E08-E13
  M25.4-M25.6: M05-M24 M65-M77 S40-S99
  M79.6: M05-M24 M50-M54 M65-M77 G56-G57 S40-S99
  M54.2: M47-M50 M54.1 S12-S16
  M54.5-M54.9: M47-M51 M54.1 M54.3-M54.4 S32-S39 N20
  H92: H60-H75
