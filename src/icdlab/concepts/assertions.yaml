# Cues by role. Where cues overlap the longer wins, which is how `pseudo` ones cancel others.
# `negex` is Chapman et al. (2001) as ShifaMind's appendix I uses it. The others follow ConText
# (Harkema et al. 2009), which adds hypothetical and family scopes.
negex:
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
en:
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
es:
  negated: ["no", sin, ni, niega, niegan, nego, negaba, nunca, tampoco, ningun, ninguna, ausencia de, negativo para,
    negativa para, negativos para, negativas para, negatividad para, libre de, descarta, descartan, descarto,
    descartaron, descartando, descartandose, descartaba, descartamos, excluyo, excluyendo, desaparicion de]
  negated_after: [negativo, negativa, negativos, negativas, fue descartado, fue descartada, fueron descartados,
    fueron descartadas, quedo descartado, quedo descartada, ausente, ausentes]
  hypothetical: [si, en caso de, descartar, riesgo de, para prevenir, para evitar, profilaxis de, sospecha de,
    diagnostico diferencial, posibilidad de]
  family: [antecedentes familiares, antecedente familiar, historia familiar, madre, padre, padres, hermano, hermana,
    hermanos, hermanas, tio, tia, abuelo, abuela, primo, prima, hijo, hija, esposo, esposa, marido]
  family_after: [en su madre, en su padre, en la familia, en su familia]
  pseudo: [no solo, no obstante, sin cambios, sin mejoria, sin contraste, sin exito, no se descarta,
    no se puede descartar, sin poder descartar, no descarta, no hodgkin, gram negativo, gram negativos, si bien,
    celulas madre]
  both: []
  stop: [pero, aunque, sin embargo, salvo, excepto, a excepcion de, aparte de, sino, debido a, secundario a,
    secundaria a, por lo que, que acude, acude, consulta por, ingresa, y presenta, y con, ", con", positivo para,
    positiva para, se diagnostica, se realiza, se realizo, mientras]
  answers: ["no", ninguno, ninguna, negativo, negativa, niega, ausente, nunca]
  sections:
    family: antecedentes familiares|historia familiar
    negated: niega
    hypothetical: signos de alarma
    history: antecedentes( personales| medicos| quirurgicos)?
    diagnosis: diagnosticos?( principal| final| definitivo)?|juicio clinico
    medication: tratamiento( habitual)?|medicacion.*|alergias
