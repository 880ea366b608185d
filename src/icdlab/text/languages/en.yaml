# English. The cues follow ConText (Harkema et al. 2009). `text/language.py` explains each key.
stemmer: en
function_words: [a, an, the, of, in, "on", at, to, for, from, by, with, and, or, as, is, are, was, were, be, been, has,
  have, had, this, that, these, those, it, its, he, she, his, her, their, they, we, our, s, "no", not]
abbreviations: [dr, drs, mr, mrs, ms, vs, st, approx, c, e, h, s]
continuing_words: [of, for, or, nor, and, any, a, an, the, to, with, without, "no", not, denies, denied, had, has,
  o]  # the last is that of "h/o" and "w/o"
list_openers: [for, of, following, includes, including]
words_before: 24
words_after: 4
cues:
  negated: ["no", not, nor, neither, without, w/o, denies, denied, deny, denying, never, absent, absence of,
    negative for, neg for, -ve for, free of, free from, clear of, lack of, lacks, rules out, ruled out for,
    rule out any, failed to show, failed to reveal, fails to show, fails to reveal, failed to demonstrate,
    cannot see, cannot appreciate, unremarkable for, rather than, resolution of, "doesn't", "didn't", "don't",
    "hasn't", "haven't", "hadn't", "isn't", "wasn't", "weren't", "aren't"]
  negated_after: [ruled out, was negative, were negative, is negative, are negative, came back negative,
    not present, not seen, not identified, not noted, not found, not detected, not observed, not appreciated,
    not evident, not visualized, not demonstrated, not heard, not elicited, was absent, is absent, are absent,
    were absent, is denied, was denied, are denied, were denied, was excluded, were excluded, been excluded,
    is excluded, resolved, unlikely, no longer present]
  hypothetical: [if, in case of, in the event of, should he, should she, should you, should they, should there,
    should the patient, return for, come back for, call for, watch for, look out for, monitor for, monitored for,
    as needed for, prn for, risk of, risk for, to prevent, prophylaxis for, prophylaxis against, rule out, r/o,
    evaluate for, assess for, screen for, screening for, warning signs]
  family: [family history, family hx, fhx, mother, father, mom, dad, sister, sisters, brother, brothers, sibling,
    siblings, aunt, uncle, grandmother, grandfather, grandparents, parents, son, daughter, cousin, niece, nephew,
    wife, husband, relatives, maternal, paternal]
  family_after: [in her mother, in his mother, in her father, in his father, in her sister, in his sister,
    in her brother, in his brother, in mother, in father, in the family, in her family, in his family]
  pseudo: [not only, no increase, no change, no significant change, no interval change, no improvement,
    no relief, no response, not necessarily, not certain, not sure, not clear, not cause, without difficulty,
    without improvement, without relief, without contrast, without change, gram negative, not ruled out,
    not been ruled out, not be ruled out, cannot be ruled out, not rule out, not be excluded, not excluded,
    not exclude, not otherwise specified, whether or not, no doubt, not improve, not improved, not improving, not resolved,
    not relieved, not changed, not controlled, not well controlled, not responding, not respond,
    as if, per wife, per husband, per daughter, per son, per mother, per father,
    by her daughter, by his daughter, by her son, by his son, by his wife, by her husband, by her mother,
    by his mother, with her daughter, with his daughter, with her son, with his son, with his wife,
    with her husband, with her mother, with his mother]
  both: [was negative for, were negative for, is negative for, are negative for, came back negative for,
    was ruled out for, were ruled out for]
  stop: [but, however, although, though, yet, except, apart from, aside from, other than, besides, despite,
    nevertheless, whereas, because, secondary to, due to, cause of, cause for, source of, source for,
    reason for, etiology of, etiology for, explanation for, positive for, presents, presented, presenting,
    complains, complained, complaining, reports, endorses, admits, admitted, states, stated, noticed, found to have,
    diagnosed with, and has, and had, and he, and she, and the patient, and is, and was, and there, he has, she has,
    he had, she had, he is, she is, he was, she was, patient has, patient had, patient is, patient was, still has,
    there is, there are, there was, there were, who presents, which, ", with"]
answers: ["no", none, negative, neg, denied, denies, absent, never]
sections:
  family: family (medical )?(history|hx)|fhx?
  negated: pertinent negatives|negatives|negative for|(the )?(patient |he |she )?(denies|denied)( any)?( of)?( the following)?|no (history|evidence|signs) of
  hypothetical: return precautions|warning signs|danger signs|(call|return|come back).*( if| for).*
  history: (past )?(medical|surgical) history|pmh|pmhx|social history
  diagnosis: (discharge|final|primary|secondary|principal) diagnos[ie]s|diagnos[ie]s|impression|assessment( and plan)?
  medication: .*medications.*|allergies
