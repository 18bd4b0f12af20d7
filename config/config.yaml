# Every key, with its default. See docs/guide/configuration.md.
# Beside each count of repetitions stands the precision that its claim needs; ± is a standard error.
# config/thorough.yaml has larger counts, which find smaller faults.
seed: 2024
solver: cvxpy # how the designs stage computes ρ; `dual` reaches far larger classes
chunk_seconds: 60 # the CPU time that one job of replicates aims at; it changes no result
results: results
figures: figures
plugins: {} # settings for rules of your own; ours read none of them

experiments: # what to build; each has a section below
  - rho_against_m
  - optimal_design
  - frank_wolfe
  - solver_time
  - samples_against_m
  - samples_over_yardstick
  - samples_against_goal
  - error_rates
  - digits
  - customers
  - plain_arms
  - drift
  - anytime
  - scenarios
  - coverage
  - coverage_3d
  - coverage_rates
  - margin_sweep
  - stress
  - two_stages
  - studies
  - deployed
  - caps
  - frontier
  - learned_rules
  - price_allocation
  - price_accuracy
  - price_counts
  - arm_identification
  - wrong_demand
  - price_tests
  - retail_prices

# --- Finding a near-best policy in few samples ---

rho_against_m: # ρ(0) of the hard instance, by both solvers
  sizes: [2, 4, 8, 16, 32, 64, 128, 256]
  gap: 0.5

optimal_design: # the optimal design beside the uniform one
  instance: {file: examples/instances/many_actions.json}
  epsilon: 0.0

frank_wolfe: # with the true gaps, on random classes that can also be listed
  policies: [30, 300, 3000, 30000]
  contexts: 20
  actions: 5
  deviation: 0.5 # how often a policy plays at random, not the best action
  epsilon: 0.01
  tolerance: 0.05
  repetitions: 10 # ± 15%, to tell a fivefold growth from the class's thousandfold

solver_time:
  policies: [30, 100, 300, 1000, 10000, 100000]
  contexts: 50
  actions: 10
  deviations: [0.1, 1.0]
  cvxpy_limit: 1000

samples_against_m: # the hard instance, at ε = 0; the same runs give the figure of regret
  algorithms: [tracking, uniform, elimination, oracle, exp4, ilovetoconbandits]
  sizes: [4, 8, 16, 32, 64, 128, 256]
  gap: 0.5
  delta: 0.05
  repetitions: 20 # slopes to ± 0.1, to tell 1 from 1.6 and 2
  budget: 1000000000

samples_over_yardstick:
  algorithms: [tracking, uniform, elimination, oracle, exp4, ilovetoconbandits]
  instances:
    - {file: examples/instances/four_arms.json}
    - {file: examples/instances/hard_16.json}
    - {file: examples/instances/many_actions.json}
    - {file: examples/instances/soare_2.json}
    - {file: examples/instances/soare_5.json}
    - {name: four_click_rates, generator: arms, arguments: {means: [0.06, 0.051, 0.048, 0.042], noise: {kind: bernoulli}}}
  delta: 0.05
  epsilon: 0.0
  repetitions: 20 # ± 13%, for ratios that differ twofold to tenfold
  budget: 1000000000

samples_against_goal: # against δ at ε = 0, and against ε at `delta`
  algorithms: [tracking, uniform, elimination, oracle]
  instance: {file: examples/instances/many_actions.json}
  deltas: [0.1, 1.0e-4, 1.0e-8, 1.0e-12]
  epsilons: [0.2, 0.05, 0.01, 0.002]
  delta: 0.05
  repetitions: 16 # ± 10%, on curves that rise severalfold
  budget: 1000000000

error_rates: # every rival is only just more than ε worse than the best
  algorithms: [tracking, elimination, oracle]
  instances:
    - {name: two_arms, generator: arms, arguments: {means: [0.0, 0.0101]}}
    - {name: hard_4, generator: hard, arguments: {size: 4, gap: 0.0202}}
    - {name: three_click_rates, generator: arms, arguments: {means: [0.05, 0.05, 0.0601], noise: {kind: bernoulli}}}
  deltas: [0.1, 0.2, 0.4]
  epsilon: 0.01
  repetitions: 150 # δ allows 15 errors or more, so half of that rate can be told from δ
  budget: 1000000000

digits:
  algorithms: [tracking, oracle, uniform]
  policies: tree
  cuts: 3
  epsilons: [0.08, 0.02]
  delta: 0.05
  repetitions: 8 # ± 12%, for a twofold saving
  budget: 100000000

customers: # a live experiment beside a fixed trial, on made-up customers
  policies: [stump, tree]
  epsilons: [0.01, 0.005]
  delta: 0.05
  repetitions: 24
  shops: [scores, revenue to 500, "revenue to 2,000", a loser]
  shop_repetitions: 12

plain_arms: # pairwise bets between arms, live and in `simulate`, beside the lower bound
  repetitions: 60 # ± 8%, for ratios of 1.2 to 3.3 to the bound

drift: # every live certificate under weekly swings, a trend and a step
  delta: 0.2 # large, so that few runs can show an excess of errors
  repetitions: 50 # δ allows 10 errors in each case

anytime: # a live experiment's intervals, read after every batch
  epsilon: 0.03
  delta: 0.05
  repetitions: 75 # with no miss, the 95% interval lies above .95

# --- A subsidiary outcome under the optimal policy ---

scenarios:
  scenarios: [non_unique, no_margin, margin]

coverage: # the talk's sizes
  scenarios: [non_unique, no_margin, margin]
  rows: 8000
  repetitions: 1000 # ± .007
  draws: 1000
  alpha: 0.05

coverage_3d:
  rows: 8000
  repetitions: 100 # with no miss, the 95% interval lies above .95; widths to ± 3%
  draws: 1000
  alpha: 0.05

coverage_rates:
  scenarios: [non_unique, no_margin, margin]
  rows: [500, 2000, 8000, 32000]
  repetitions: 50 # widths to ± 2% and so their rates to ± 0.01, to tell ⅓ from ½
  draws: 1000
  alpha: 0.05

margin_sweep: # the margin condition holds for orders above 2
  orders: [0.25, 0.5, 1, 2, 4]
  rows: 8000
  repetitions: 100 # ± .05 at most, for a coverage that runs from .1 to .95
  draws: 1000
  alpha: 0.05

stress: # a `slow` case runs a quarter of the repetitions
  cases:
    - {scenario: no_effect, rows: 2000}
    - {scenario: harm_only, rows: 2000}
    - {scenario: tied_arms, rows: 2000}
    - {scenario: clear_optimum, rows: 200}
    - {scenario: rare_harm, rows: 1000}
    - {scenario: log_normal, rows: 200}
    - {scenario: log_normal_cost, rows: 200}
    - {scenario: uneven_costs, rows: 200}
    - {scenario: few_buyers, rows: 4000}
    - {scenario: narrow_winner, rows: 400}
    - {scenario: clustered, rows: 120}
    - {scenario: few_treated_clusters, rows: 400}
    - {scenario: log_normal_clusters, rows: 1000}
    - {scenario: wrong_model, rows: 2000}
    - {scenario: confounded, rows: 2000}
    - {scenario: poor_overlap, rows: 2000}
    - {scenario: rare_under_the_rule, rows: 2000}
    - {scenario: interacting_confounders, rows: 4000, slow: true}
    - {scenario: many_sites, rows: 2000, slow: true}
    - {scenario: confounding_clusters, rows: 3000, slow: true}
    - {scenario: censored, rows: 170, slow: true}
    - {scenario: competing, rows: 4000, slow: true}
    - {scenario: rare_harm_censored, rows: 1000, slow: true}
    - {scenario: rare_harm_missing, rows: 1000, slow: true}
    - {scenario: dropout, rows: 4000, slow: true}
    - {scenario: weighted_clusters, rows: 4000, slow: true}
    - {scenario: gaps, rows: 4000, slow: true}
    - {scenario: adjusted, rows: 4000, slow: true}
    - {scenario: propensity_model, rows: 4000, slow: true}
    - {scenario: factorial, rows: 4000, slow: true}
  repetitions: 160 # ± .017, which marks a cell under .91; a slow case ± .034, and under .87
  draws: 1000
  alpha: 0.05

two_stages: # one trial, drawn
  scenario: non_unique
  rows: 8000
  draws: 20000
  alpha: 0.05

studies:
  files: [config/studies/thornton.yaml] # each gives figures/studies/<name>.png and .html
  trust_model: false # true lets those files name code of your own

# --- The deployed rule ---

deployed: # coverage and width of the fitted and the recommended rule's intervals
  rows: 8000
  draws: 1000
  alpha: 0.05
  repetitions:
    # 100 trials give a width to ± 1% and a coverage to ± .022, which tells .95 from Wald's .76
    non_unique: 100
    no_margin: 100
    margin: 100
    tie: 100
    three_arms: 100
    trees_tie: 100
    narrow_winner: 400 # a quarter of these make a recommendation
    # `stress` judges the same intervals on binary outcomes, clusters and rare harms
    binary_tie: 0
    clusters: 0
    rare: 0
    trees_clear: 0 # as easy as the talk's three, and slow
    million_trees: 0 # two seconds a trial

caps: # broken caps and lost gain
  rows: 8000
  draws: 1000
  alpha: 0.05
  repetitions:
    # Where a cap is broken at times: ± .01, to tell .02 from α
    no_margin: 200
    plateau: 200
    unmet_skewed: 200
    # Where it is broken never, or nearly: with no break, the 95% interval lies below α
    rare: 75
    unmet_missing: 75
    unmet_censored: 75
    trees_rare: 75
    # ± .03, to tell treating someone in a few trials from doing so in nearly all
    useless_drug: 75
    useless_capped: 75
    # These are easier than those above
    proportional: 0
    trees_clear: 0

frontier:
  files: [config/studies/thornton.yaml] # each gives figures/frontier/<name>.png

learned_rules: # the default rule, beside stumps and a half split
  designs: [none, faint_spread, faint_step, corner]
  methods: [auto, half_split, stump]
  rows: 4000
  repetitions: 20 # a share lost to ± .04, which parts the methods; coverage is pooled over designs
  draws: 500
  alpha: 0.05

# --- Pricing ---

# Where each learner posts its prices.
price_allocation:
  instance: {file: examples/instances/cubic_revenue.json}
  algorithms: [posterior, tracking, thompson, uniform, discretised]
  epsilon: 0.01
  delta: 0.05
  budget: 1000000
  repetitions: 10 # for costs that differ a hundredfold

# Samples against ε, beside the lower bound.
price_accuracy:
  instance: {file: examples/instances/cubic_revenue.json}
  algorithms: [posterior, tracking, thompson, uniform, discretised]
  epsilons: [0.1, 0.01, 0.001]
  delta: 0.05
  budget: 1000000000
  repetitions: 12 # medians to about ± 18%, for ratios of 2, 4 and 100

# Samples and time against the number of prices.
price_counts:
  instance: {file: examples/instances/cubic_revenue.json}
  learners:
    - {algorithm: posterior, up_to: 1000000}
    - {algorithm: tracking, up_to: 10000} # it thins a longer list
    - {algorithm: discretised, up_to: 1000}
  counts: [100, 1000, 10000, 1000000]
  epsilon: 0.01
  delta: 0.05
  budget: 10000000000
  repetitions: 10 # medians to about ± 20%, to tell no growth from a tenfold one

# The identification rate against time on the instance of Soare et al.
arm_identification:
  instance: {file: examples/instances/soare_5.json}
  algorithms: [posterior, tracking, thompson, uniform]
  delta: 0.05
  budget: 3000000
  repetitions: 50 # ± .07, to tell half of the runs from all

# A logit demand curve, outside a cubic basis and nearly inside a spline basis.
wrong_demand:
  instances:
    - {file: examples/instances/logit_demand.json}
    - {file: examples/instances/logit_demand_spline.json}
  algorithms: [posterior, uniform, discretised]
  epsilons: [0.1, 0.01, 0.001]
  delta: 0.05
  budget: 1000000000
  repetitions: 10 # runs err nearly always or nearly never

# Price tests on a ladder, which assume nothing of demand.
price_tests:
  epsilon: 0.05
  delta: 0.05
  budget: 1000000000
  repetitions: 40 # ± 10%, for ratios of 2.5 to 4 to the bound
  others: [unguarded, monotone, equal_split, discretised, posterior]
  monotone_curves: ["logit, 40% buy", two peaks] # it takes thirty times as long as the others
  other_repetitions: 5 # ± 35%, for ratios of 3 to 40

# The default price test on random curves with drops at round prices.
retail_prices:
  epsilon: 0.05
  delta: 0.05
  budget: 1000000000
  curves: 150 # with no error, the 95% interval lies below half of δ

# --- The `benchmarks` target ---

benchmarks:
  scales: [1, 10]
  names:
    - live_experiment
    - service
    - rho_random
    - rho_near_optimal
    - rho_large
    - against_uniform
    - batched_simulation
    - against_rage
    - many_prices
    - bootstrap
    - tree_search
    - tree_inference
    - stump_inference
    - whole_job
    - default_rule
    - twenty_designs
    - first_infer
    - acic
