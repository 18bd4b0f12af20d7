version: 1
title: Cash incentives to collect an HIV test result
source: >-
  Thornton (2008), The demand for, and impact of, learning HIV status, American Economic Review
  98(5); as shipped in the Python package causaldata.
table: package:causaldata/thornton_hiv/thornton_hiv.dta

bands:
  incentive:
    column: tinc
    cuts: [0, 0.5, 1, 2]
    labels: [no incentive, up to $0.50, $0.50 to $1, $1 to $2, over $2]

treatment: incentive # randomised, but the probabilities are not recorded, so they are estimated
usual: no incentive
primary: got
subsidiary: [tinc]
outcome_names: {got: result collection, tinc: the incentive offered ($)}
covariates: [age, distvct]
covariate_names: {distvct: km to the centre}
cluster: villnum
policies: stump
