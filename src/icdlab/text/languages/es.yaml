# Spanish. `text/language.py` explains each key.
stemmer: es
function_words: [el, la, los, las, un, una, unos, unas, de, del, al, a, en, por, para, con, y, e, o, u, que, se, su, sus,
  es, era, fue, son, lo, le, como, este, esta, no, sin, ni, nivel]
linking_words: [de, del, en, a, al, el, la, los, las, un, una, su, sus, nivel, por]
qualified: [tipo, estadio, estadiaje, grado, clase, grupo, factor, hepatitis, gripe, influenza, vitamina, hemofilia, trisomia,
  monosomia, cromosoma]
in_english: {tipo: type, estadio: stage, grado: grade, clase: class, grupo: group, gripe: influenza, vitamina: vitamin,
  hemofilia: hemophilia, trisomia: trisomy, monosomia: monosomy, cromosoma: chromosome, derecho: right, derecha: right,
  derechos: right, derechas: right, dcho: right, dcha: right, izquierdo: left, izquierda: left, izquierdos: left,
  izquierdas: left, izq: left, izdo: left, izda: left, bilaterales: bilateral, ambos: bilateral, ambas: bilateral}

abbreviations: [dr, drs, dra, sr, sra, vs, st, aprox, fig, ej, tto, izq, dcha, dcho]
continuing_words: [a, de, del, en, el, la, y, o, ni, sin, con, por, para]
sections:
  family: antecedentes familiares|historia familiar|af
  negated: niega
  hypothetical: signos de alarma
  history: antecedentes( personales| medicos| quirurgicos| patologicos)?|ap
  diagnosis: diagnosticos?( principal| final| definitivo| secundarios?)?|juicio (clinico|diagnostico)|impresion diagnostica
  medication: tratamiento( habitual| actual)?|medicacion.*
  allergy: alergias
  complaint: motivo de (consulta|ingreso)|anamnesis
  present: (enfermedad|historia) actual|evolucion
  exam: exploracion( fisica)?|examen fisico
  results: (pruebas|exploraciones) complementarias
  plan: plan|recomendaciones

answers: [no, n, ninguno, ninguna, negativo, negativa, negativos, negativas, neg, niega, ausente, nunca, no refiere, no presenta]
positive_answers: [si, s, positivo, positiva, presente]
unknown_answers: [desconocido, dudoso, dudosa, pendiente, indeterminado]

cues:
  negated: [no, sin, ni, niega, niegan, nego, negaba, negando, nunca, tampoco, ningun, ninguna, ausencia de, negativo para,
    negativa para, negativos para, negativas para, negatividad para, negatividad de, libre de, descarta, descartan,
    descarto, descartaron, descartando, descartandose, descartaba, descartaban, descartamos, descartarse, ha descartado,
    han descartado, excluyo, excluye, excluyendo, permitio descartar, permite descartar, nada de]
  negated_after: [fue descartado, fue descartada, fueron descartados, fueron descartadas, quedo descartado,
    quedo descartada, no detectado, no detectable, indetectable]
  negated_either: [negativo, negativa, negativos, negativas, neg, (-), ausente, ausentes, descartado, descartada,
    descartados, descartadas]
  hypothetical: [si, en caso de, riesgo de, para prevenir, para evitar, prevencion de, profilaxis de, profilaxis para,
    vigilar, cribado de, vacuna de, vacunado de, vacunada de, exposicion a]
  uncertain: [posible, posibles, posiblemente, probable, probables, probablemente, sospecha, sospechar, sospechando,
    sospecho, sospechoso de, sospechosa de, sospechosas de, sospechosos de, dudoso, dudosa, dudosos, dudosas, duda,
    sugestivo de, sugestiva de, sugestivos de, sugestivas de, sugiere, sugieren, sugeria, sugerente de, compatible con,
    compatibles con, impresiona de, parece, podria, podrian, pudiera, puede corresponder, puede ser, posibilidad de,
    diagnostico diferencial, descartar, no se descarta, no se puede descartar, no se pudo descartar, no puede descartarse,
    sin poder descartar, sin descartar, no descarta, no descarto, no descartable, no pudiendo descartar,
    no permite descartar, no se descartan, sin que se pueda descartar, no pudiendo descartarse,
    no sabe si, no saben si, no sabe precisar si, no pudiendo precisar si, no parece, no parecen, no claro, no clara,
    no claros, no claras, sin claro, sin clara, sin claros, sin claras, pudiendo tratarse, no sabemos si, no recuerda si, puede tratarse, no podemos descartar, presunto, presunta, quiza, quizas, vs, versus, "¿"]
  uncertain_after: [a descartar, no descartado, no descartada]
  family: [antecedentes familiares, antecedente familiar, historia familiar]
  family_after: [en la familia, en su familia]
  relative: [madre, padre, padres, hermano, hermana, hermanos, hermanas, tio, tia, tios, abuelo, abuela, abuelos, primo,
    prima, hijo, hija, hijos, sobrino, sobrina, esposo, esposa, marido, pareja, companero, companera, su mujer, amigo, amiga]
  negated_word: [no -]
  pseudo: [no solo, no obstante, sin cambios, sin mejoria, no mejoria, no mejora, no tolera, no concluyente, no cede, no cedia, no cedio, no remite,
    sin contraste, sin exito, gram negativo, gram negativos, gram negativas, triple negativo, coagulasa negativo, si bien,
    celulas madre, madre de, padre de]
  stop: [pero, aunque, sin embargo, salvo, excepto, a excepcion de, aparte de, sino, por lo que, mientras, porque, ya que,
    a pesar de, pese a, y con, ", con", y si, ", si", solo, unicamente]
  clause: [que acude, acude, consulta por, ingresa, y presenta, positivo para, positiva para, se diagnostica, se realiza,
    se realizo, se decide, se inicia, se solicita, se pauta, y se, y refiere, refiere, asi como, presentando, persistiendo, siendo, dado que, donde, en que, positivo a,
    por el que, por la que]
  aside: [debido a, secundario a, secundaria a, tras, desde, que justifique, que justifiquen, que explique, para su, de su,
  con, por, acompanado de, acompanada de, en paciente, en una paciente, a causa de]
not_cues: [sí]  # "yes"; without its accent it is "if"
adverbs: [totalmente, completamente, tambien, ya, aun, todavia, muy, claramente, actualmente, todos, todas, ambos, ambas]
fillers: [que, se, ha, han, habia, sido, fue, es, el, la, de, le, lo, un, una, presenta, refiere, siguientes, asociado,
  asociada, acompanado, acompanada, acompana, acompanaba, asocia, presentado, presentando, tenido, aparente, precedido,
  precedida, observado, objetivado, evidente, evidentes, relacionado, relacionada, hay,
  sugestivo, sugestiva]
conjunctions: [y, e]
closing_conjunctions: [ni, o, u]
enumerators: [incluye, incluyen, incluyendo, como, diagnostico]
repeated_cues: [no, sin, ni]
adjective_endings: [ado, ada, ados, adas, ido, ida, idos, idas, ble, bles, ante, antes, ente, entes, ivo, iva, ivos, ivas, ico,
  ica, icos, icas, oso, osa, orio, oria]
list_openers: [de, para, como, siguientes, destaca, destacan]
prepositions: [de, del, por, con, a, al, para, segun, en]
auxiliaries: [es, son, fue, fueron, era, eran, ha, han, sido, siendo, resulto, resultaron, resultando, resultado]
verbs: [es, son, fue, fueron, era, esta, estaba, presenta, presentaba, presento, presentando, refiere, referia, tiene, tenia,
  muestra, mostro, mostraba, persiste, persistiendo, mantiene, sigue, continua, toma, precisa, se, hay, existe]
subjects: [paciente, el, la, en, con, por, al, a, desde, tras, que, actualmente, posteriormente]
findings: [leve, leves, discreto, discreta, ligero, ligera, minimo, minima, moderado, moderada, normal, normales, estable,
  buen, buena, bien, conservado, conservada, conservados, presente, presentes, positivo, positiva, blando, un, una]
verbs_of_having: [refiere, referia, presenta, presentaba, tiene, observa, observan, aprecia, aprecian, objetiva, objetivan]
plural_results: [negativos, negativas, ausentes, descartados, descartadas]

denial_frame: No presenta
family_frame: Su madre tiene

possessives: [su, sus]
patient_nouns: [paciente]
patient_words: [paciente, acude, ingresa, consulta]
before_relatives: [su, sus, el, la, los, las, un, una, dos, tres]
holder_prepositions: [en]
relative_pronouns: [que, quien]
verbs_of_informants: [refiere, refieren, comenta, comentan, cuenta, relata, explica, dice, trae, nota, observa, avisa, niega]
ages: [anos]
