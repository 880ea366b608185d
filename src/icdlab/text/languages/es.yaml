# Spanish. `text/language.py` explains each key.
stemmer: es
function_words: [el, la, los, las, un, una, unos, unas, de, del, al, a, en, por, para, con, "y", e, o, u, que, se, su,
  sus, es, era, fue, son, lo, le, como, este, esta, "no", sin, ni, nivel]
abbreviations: [dr, drs, dra, vs, st, aprox, c, e, h, s]
continuing_words: [a, de, "y", o, ni, "no", sin, con]
not_cues: [sí]  # "yes"; without its accent it is "if"
words_before: 24
words_after: 4
cues:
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
