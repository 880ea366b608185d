# English. `text/language.py` explains each key. The cues began as ConText's (Harkema et al. 2009).
stemmer: en
function_words: [a, an, the, of, in, on, at, to, for, from, by, with, and, or, as, is, are, was, were, be, been, has,
  have, had, this, that, these, those, it, its, he, she, his, her, their, they, we, our, i, you, your, my, no, not, non,
  without, nor, any]
linking_words: [of, in, on, at, to, the, a, an, his, her, their]
qualified: [type, stage, grade, class, group, factor, hepatitis, influenza, vitamin, hemophilia, trisomy, monosomy,
  chromosome, gravida, zone, level, degree]

abbreviations: [dr, drs, mr, mrs, ms, vs, st, approx, incl, esp, fig, mt]
continuing_words: [of, for, or, nor, and, any, a, an, the, to, with, without, not, denies, denied, had, has, in, on, by,
  his, her, o]  # the last is that of "h/o" and "w/o"
sections:
  family: (past |pertinent |relevant |significant )?(family|fam)( medical| health| psychiatric)? ?(history|hx)( of)?|fhx?|fmhx?|f/h|family
  negated: pertinent negatives|negatives|negative for|(the )?(patient |he |she )?(denies|denied)( any)?( of)?( the following)?|no (history|evidence|signs) of
  hypothetical: return precautions|warning signs|danger signs|(call|return|come back|seek).* (if|for).*
  history: (past |prior )?(medical|surgical)( and surgical)? history|past history|p[ms]hx?|problem list
  diagnosis: ((discharge|final|primary|secondary|principal|clinical|visit) )?diagnos[ie]s|(clinical )?impressions?|assessments?|(assessment|impression)( and | ?[&/] ?)plan|a[/&]p|dx
  medication: .*medications?.*|meds
  allergy: allergies.*
  complaint: chief (complaint|concern)s?|cc|reason for (visit|consultation|admission|referral)|presenting complaint
  present: history of (the )?present(ing)? illness|hpi|subjective|interval history|(brief )?hospital course
  social: social( history| hx)?|shx?|family and social history|birth history
  review: review of (systems|symptoms)|ros
  exam: (physical )?exam(ination)?|pe|objective|vitals( reviewed)?|vital signs
  results: (pertinent )?results|labs?|imaging|data|findings|procedures?
  plan: plan|recommendations?|treatment( plan)?
  instructions: (discharge |patient )?instructions|follow[ -]?up( instructions)?|disposition

answers: [no, n, none, nil, negative, neg, denied, denies, absent, never, "false", not present, not detected, not seen,
  none noted, none reported, none known, non reactive, nonreactive, ruled out, patient denies, denies any, no history]
positive_answers: [yes, y, present, positive, pos, "true", detected]
unknown_answers: [unknown, unsure, possible, possibly, maybe, equivocal, pending, suspected, indeterminate]

cues:
  negated: [no, nor, neither, without, w/o, denies, denied, deny, denying, absence of, negative for, neg for, -ve for,
    free of, free from, clear of, lack of, lacks, rules out, ruled out for, failed to show, failed to reveal,
    fails to show, fails to reveal, failed to demonstrate, unremarkable for, rather than, none of, nothing to suggest,
    we ruled out, we have ruled out, excludes, argues against, nil, never had, no longer]
  negated_verb: [not, never, doesnt, didnt, dont, hasnt, havent, hadnt, isnt, wasnt, werent, arent, cannot, cant, couldnt,
    wont, unable to]
  negated_after: [not present, not seen, not identified, not noted, not found, not detected, not observed, not appreciated,
    not evident, not visualized, not demonstrated, not heard, not elicited, not reported, not felt, not apparent,
    not palpable, not suspected, undetectable, is denied, was denied, are denied, were denied, no longer present,
    no longer seen, nonreactive, non-reactive, "- free", ruled out by, excluded by]
  negated_either: [negative, neg, -ve, (-), none, absent, ruled out, excluded, free]
  negated_word: [non]
  hypothetical: [if, return if, call if, come back if, unless, in case, in the event, should he, should she, should you, should they, should there,
    should the patient, should any, return for, return with, come back for, call for, call with, watch for, watch out for,
    look out for, look for, monitor for, monitored for, monitoring for, observe for, as needed for, prn for, prn,
    risk of, risk for, risks of, risks include, risks including, risk factors for, predisposition for, predisposition to,
    to prevent, to avoid, prevention of,
    prophylaxis for, prophylaxis against, evaluate for, assess for, check for, test for, tested for, testing for,
    screen for, screened for, screening for, warning signs, precautions for, vaccinated against, vaccinated for,
    exposure to, exposed to, can cause, may cause, could cause, can lead to, may lead to, could lead to, may develop,
    might develop, side effects include, side effects including, side effects such as]
  hypothetical_after: [is pending, are pending]
  hypothetical_word: [prophylaxis, vaccine, vaccines, vaccination, immunization, shot, booster, screening, prevention,
    precautions, risk, exposure]
  uncertain: [possible, possibly, probable, probably, likely, suspect, suspected, suspects, suspicious for, suspicious of,
    suspicion of, suspicion for, suspicion that, presumed, presumptive, presumably, questionable, question of, query,
    concern for, concerns for, concerning for, concerned for, concerned about, concerned that, worrisome for,
    suggestive of, suggests, suggesting, may have, may be, may represent, may reflect, may indicate, might have, might be,
    could be, could have, could represent, could reflect, maybe, perhaps, possibility of, rule out, r/o, differential,
    differentials, ddx, equivocal, whether, unclear if, unsure if, not sure if, not certain if, not exclude, not rule out,
    cannot exclude, cannot rule out, cant exclude, cant rule out, unable to exclude, unable to rule out, doesnt exclude,
    doesnt rule out, to exclude, doubt, versus, vs, "?"]
  uncertain_after: [not ruled out, not been ruled out, not be ruled out, cannot be ruled out, cant be ruled out,
    not excluded, not been excluded, not be excluded, cannot be excluded, cant be excluded, be ruled out, be excluded,
    is suspected, was suspected, are suspected, is a possibility, remains a possibility, be considered, is unlikely]
  family: [family history, family hx, fam hx, fhx, fh of, family members, family member, relatives]
  family_after: [in the family, in her family, in his family, in their family, in my family]
  relative: [mother, mothers, father, fathers, mom, dad, mum, sister, sisters, brother, brothers, sibling, siblings, aunt,
    aunts, uncle, uncles, grandmother, grandfather, grandma, grandpa, grandparent, grandparents, parent, parents, son, sons,
    daughter, daughters, grandson, granddaughter, cousin, cousins, niece, nephew, wife, husband, spouse, partner,
    boyfriend, girlfriend, fiance, roommate, friend, friends, coworker, coworkers, co-worker, colleague, classmate,
    classmates, neighbor, neighbour, twin brother, twin sister, maternal, paternal, sick contact, sick contacts,
    her children, his children, her child, his child, her kids, his kids, donor]
  pseudo: [not only, no increase, no change, no changes, no significant change, no interval change, no improvement,
    no relief, no response, no worsening, no progression, no better, no worse, not necessarily, not cause,
    without difficulty, without improvement, without relief, without contrast, without change, without incident,
    gram negative, gram-negative, triple negative, triple-negative, coagulase negative, coagulase-negative,
    negative pressure, false negative, not otherwise specified, whether or not, no doubt, not improve, not improved,
    not improving, not resolved, not relieved, not changed, not controlled, not well controlled, not responding,
    not respond, not help, not helped, as if, even if, if needed, if any, if possible, as possible, free air, free fluid,
    free t4, free flap, free water, mother of, father of]
  stop: [but, however, although, though, yet, except, apart from, aside from, other than, besides, despite, nevertheless,
    whereas, while, because, which, only, just, so, therefore, instead, ", with", still has]
  clause: [positive for, significant for, presents, presented, presenting, complains, complained, complaining, reports,
    endorses, admits, admitted, states, stated, notes, noticed, found to have, diagnosed with, treated for, and has,
    and had, and is, and was, and he, and she, and the patient, and there, and i, and we, he has, she has, he had, she had,
    he is, she is, he was, she was, he does, she does, patient has, patient had, patient is, patient was, there is,
    there are, there was, there were, who presents, we will, i will, i have]
  aside: [for, from, since, after, following, given, secondary to, due to, related to, cause of, cause for, source of,
    source for, reason for, etiology of, etiology for, explanation for, in the setting of, of his, of her, to explain,
    to treat, regarding, when, at the time of, causes of, sources of, etiologies of]
adverbs: [completely, entirely, fully, totally, definitely, definitively, yet, really, ever, currently, previously, also,
  still, now, very, all, both, otherwise, recently, clearly, reliably, formally, effectively, essentially, further,
  highly, most, strongly, again, necessarily, quite, always]
fillers: [that, having, been, be, being, is, was, are, were, has, have, had, ever, previously, formally, recently, also, any, the, a,
  an, of, to, evidence, indication, concern, concerns, suspicion, criteria, following, he, she, they, you, it, this, there,
  patient, prior, previous, recent, known, other, new, further, significant, notable, remarkable, positive, strong, strongly,
  include, includes, including, diagnosis, diagnoses, think, believe, feel, definite, radiographic, clinical, need]
conjunctions: [and, "&"]
closing_conjunctions: [or, nor]
enumerators: [include, includes, including, differential, differentials, ddx, such]
list_openers: [for, of, following, include, includes, including, as, significant, notable, positive, history]
prepositions: [of, for, with, by, to, from, per, at, in, on, since, after, about, as]
auxiliaries: [is, are, was, were, be, been, being, has, came, back, remains, remained, appears, returned]
verbs: [is, was, are, were, has, have, had, will, does, did, shows, showed, reveals, revealed, remains, continues, takes,
  taking, uses, smokes, drinks, feels, felt, developed, started, continue, start, recommend, underwent, received, comes]
subjects: [he, she, they, we, i, it, patient, pt, now, then, on, s]
findings: [mild, moderate, trace, small, some, slight, minimal, occasional, positive, known, stable, unchanged, normal,
  present, intact, improved, improving, controlled, persistent, persists, regular, soft, clear, good, well, a, an, scattered,
  current, former, diffuse, noted]
verbs_of_having: [have, had, having, has, show, shown, showing, reveal, demonstrate, suggest, support, suggestive, indicate,
  indicative, report, reported, endorse, complain, complained, complaining, describe, note, noted, notice, noticed, see,
  seen, hear, feel, felt, feeling, find, found, detect, appreciate, observe, identify, palpate, elicit, experience,
  experienced, experiencing, exhibit, develop, developed, suffer, suffered, sustain, sustained, diagnosed, told, known,
  think, believe, suspect, recall, remember, aware, appear, seem, look, consistent, associated, accompanied, meet,
  represent, get, gotten, treated, any, admit, present, smoke, drink, use, used, concerned, concerning]
plural_results: []

denial_frame: No evidence of
family_frame: Mother has

possessives: [his, her, their, your]
patient_nouns: [patient, pt, personal]
patient_words: [patient, he, she, presents, presented, presenting, complains, i, we]
before_relatives: [her, his, their, my, the, a, an, patients, pts, older, younger, elder, both, one, two, three, maternal,
  paternal, late, twin, half, step, "-"]
holder_prepositions: [in]
relative_pronouns: [who, whose]
verbs_of_informants: [reports, report, reported, states, state, stated, says, said, notes, note, noted, noticed, notices,
  describes, endorses, denies, denied, mentions, tells, brought, brings, bring, called, calls, found, accompanies,
  accompanied, drove, thinks, thought, feels, believes, concerned, worried, present, here, at, helps, gave, observed,
  witnessed, requests, asks, wants, provides, confirms]
ages: [old, yo, o, f, single]
