# The data are not part of this repository. Save them, as they are, as data/ist.csv, or name them:
#   optpolicy infer PATH/ist.csv --study config/studies/ist.yaml
version: 1
title: Heparin after acute ischaemic stroke
source: >-
  International Stroke Trial database, version 2 (Sandercock, Niewada and Czlonkowska 2011),
  doi:10.7488/ds/104, under the Open Data Commons Attribution licence; as shipped in the R package
  RESIDE.
table: ../../data/ist.csv

treatment: RXHEP
arms:
  no heparin: N
  low dose: L
  medium dose: [M, H] # the pilot phase coded the medium dose as H
probabilities: {no heparin: 1/2, low dose: 1/4, medium dose: 1/4}

missing:
  OCCODE: [0, 9]
events:
  independent: # alive and independent at six months
    columns: OCCODE
    codes: [3, 4]
    otherwise: [1, 2]
  bleed: # a haemorrhagic stroke or another bleed within 14 days
    columns: [H14, NCB14]
    codes: 1
    otherwise: 0

primary: independent
subsidiary: [bleed]
outcome_names: {independent: independence at six months, bleed: bleeding within 14 days}
covariates: [AGE, RSBP, RDELAY, RCONSC, SEX]
covariate_names:
  AGE: age
  RSBP: systolic pressure
  RDELAY: hours since the stroke
  RCONSC: consciousness
  SEX: sex
cluster: HOSPNUM
policies: stump
