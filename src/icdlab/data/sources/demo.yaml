# Invented clinical content. It is plausible enough to learn from and is no guide to medicine.
#   rate:    how often the condition occurs on its own
#   with:    conditions that make it likelier, and the rate then
#   chronic: it stays with the patient across admissions
#   silent:  the share of cases that the note never names
conditions:
  I10: {rate: 0.36, chronic: true, names: [hypertension, HTN, high blood pressure], drugs: [lisinopril, amlodipine]}
  E785: {rate: 0.2, with: {I10: 0.5}, chronic: true, names: [hyperlipidemia, HLD, elevated cholesterol], drugs: [atorvastatin, a statin]}
  E119: {rate: 0.14, with: {I10: 0.28}, chronic: true, names: [type 2 diabetes, diabetes mellitus, T2DM], signs: [hyperglycemia, an elevated a1c], drugs: [metformin]}
  Z794: {rate: 0.01, with: {E119: 0.42}, chronic: true, names: [], drugs: [insulin glargine, insulin lispro]}
  I2510: {rate: 0.06, with: {E785: 0.35}, chronic: true, names: [coronary artery disease, CAD], signs: [chest pain], drugs: [aspirin]}
  I4891: {rate: 0.08, with: {I2510: 0.3}, chronic: true, names: [atrial fibrillation, afib], signs: [palpitations, tachycardia], drugs: [metoprolol]}
  Z7901: {rate: 0.02, with: {I4891: 0.7}, chronic: true, names: [long term anticoagulation], drugs: [warfarin, apixaban]}
  I5032: {rate: 0.04, with: {I2510: 0.25}, chronic: true, names: [diastolic heart failure, HFpEF], signs: [edema, dyspnea], drugs: [furosemide]}
  K219: {rate: 0.2, chronic: true, names: [GERD, acid reflux], signs: [heartburn], drugs: [omeprazole, a ppi]}
  F329: {rate: 0.15, chronic: true, names: [depression, depressive disorder], signs: [fatigue], drugs: [sertraline]}
  F419: {rate: 0.08, with: {F329: 0.4}, chronic: true, names: [anxiety, anxiety disorder], drugs: [lorazepam]}
  E039: {rate: 0.11, chronic: true, names: [hypothyroidism, underactive thyroid], drugs: [levothyroxine]}
  Z87891: {rate: 0.2, chronic: true, silent: 1.0, names: [former tobacco use]}
  J449: {rate: 0.04, with: {Z87891: 0.25}, chronic: true, names: [COPD, chronic obstructive lung disease], signs: [wheezing, cough], drugs: [a tiotropium inhaler]}
  E669: {rate: 0.08, with: {E119: 0.22}, chronic: true, silent: 0.45, names: [obesity, elevated bmi]}
  G4733: {rate: 0.04, with: {E669: 0.35}, chronic: true, names: [obstructive sleep apnea, OSA], drugs: [nightly cpap]}
  N189: {rate: 0.04, with: {E119: 0.2}, chronic: true, names: [chronic kidney disease, CKD], signs: [elevated creatinine]}
  N179: {rate: 0.1, with: {N189: 0.45}, names: [acute kidney injury, AKI, acute renal failure], signs: [elevated creatinine, oliguria], drugs: [intravenous fluids]}
  N390: {rate: 0.09, names: [urinary tract infection, UTI], signs: [dysuria, fever], drugs: [ceftriaxone, antibiotics]}
  J189: {rate: 0.07, with: {J449: 0.25}, names: [pneumonia, PNA], signs: [cough, fever, an infiltrate], drugs: [azithromycin, antibiotics]}
  D649: {rate: 0.09, with: {N189: 0.3}, silent: 0.3, names: [anemia, low hemoglobin], signs: [fatigue, pallor]}
  E871: {rate: 0.06, silent: 0.2, names: [hyponatremia, low sodium], signs: [confusion], drugs: [fluid restriction]}
  A419: {rate: 0.01, with: {N390: 0.2, J189: 0.2}, names: [sepsis, septicemia], signs: [hypotension, fever, elevated lactate], drugs: [vasopressors, antibiotics]}
  J45909: {rate: 0.05, chronic: true, names: [asthma], signs: [wheezing], drugs: [an albuterol inhaler]}
  K5900: {rate: 0.04, silent: 0.3, names: [constipation], signs: [abdominal pain], drugs: [a bowel regimen]}
  M109: {rate: 0.03, chronic: true, names: [gout], signs: [joint pain], drugs: [allopurinol]}
  L0390: {rate: 0.02, names: [cellulitis], signs: [rash, fever], drugs: [cephalexin, antibiotics]}
  G4700: {rate: 0.02, chronic: true, names: [insomnia, poor sleep], drugs: [trazodone]}
  D696: {rate: 0.012, names: [thrombocytopenia, low platelets], signs: [bruising]}
  I2699: {rate: 0.008, names: [pulmonary embolism], signs: [dyspnea, hypoxia], drugs: [heparin]}
  K8590: {rate: 0.005, names: [acute pancreatitis], signs: [abdominal pain, vomiting]}
  G039: {rate: 0.002, names: [meningitis], signs: [headache, fever]}
  Y929: {rate: 0.08, silent: 1.0, names: [a fall]}
symptoms: [fever, cough, nausea, vomiting, diarrhea, headache, dizziness, chest pain, dyspnea, edema, rash, fatigue, abdominal pain, weakness]
relatives: [Mother, Father, Sister, Brother]
affirmed:
  - "The course was complicated by {}, which improved."
  - "Workup was consistent with {}."
  - "The team managed {} during the stay."
  - "Known {} was stable."
negated:
  - "There was no evidence of {}."
  - "The patient denies {}."
  - "Testing showed that {} was ruled out."
  - "Workup was negative for {}."
family:
  - "{relative} had {}."
  - "{relative} with {} at age ___."
filler:
  - "Seen by Dr. ___ on ___."
  - "Vital signs were noted to be normal."
  - "Tolerated a regular diet and walked without difficulty."
  - "Physical therapy advised discharge home."
  - "Lives in ___ with a partner."
  - "An ekg and a chest xray were reviewed."
  - "A ct scan was obtained at ___."
