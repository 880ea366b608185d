# The cues of negex.py.
cues:
  negated: ["no", not, without, denies, denied, deny, denying, absent, absence of, negative for, no evidence of,
    no sign of, no signs of, free of, rules out, ruled out for, never, cannot see, declined, declines]
  negated_after: [was ruled out, were ruled out, is ruled out, has been ruled out, ruled out, was negative,
    were negative, is negative, are negative, not present, not seen, was absent, is absent, are absent,
    were absent, unlikely]
  pseudo: [not only, no increase, no change, no significant change, no interval change, no further,
    not necessarily, not certain, not cause, without difficulty, gram negative, not ruled out,
    not been ruled out, not be ruled out, cannot be ruled out]
  both: [was negative for, were negative for, is negative for, are negative for, was ruled out for,
    were ruled out for, is ruled out for, has been ruled out for]
  stop: [but, however, although, yet]
