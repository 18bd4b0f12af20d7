# Every key, with its default. See docs/guide/configuration.md.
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
  policies: [30, 100, 300, 1000, 3000, 10000, 30000]
  contexts: 20
  actions: 5
  deviation: 0.5 # how often a policy plays at random, not the best action
  epsilon: 0.01
  tolerance: 0.05
  repetitions: 12

solver_time:
  policies: [30, 100, 300, 1000, 3000, 10000, 30000, 100000]
  contexts: 50
  actions: 10
  deviations: [0.1, 1.0]
  cvxpy_limit: 3000

samples_against_m: # the hard instance, at ε = 0
  algorithms: [tracking, uniform, elimination, oracle, exp4, ilovetoconbandits]
  sizes: [4, 8, 16, 32, 64, 128, 256]
  gap: 0.5
  delta: 0.05
  repetitions: 20
  budget: 1000000000

samples_over_yardstick:
  algorithms: [tracking, uniform, elimination, oracle, exp4, ilovetoconbandits]
  instances:
    - {file: examples/instances/four_arms.json}
    - {file: examples/instances/hard_16.json}
    - {file: examples/instances/many_actions.json}
    - {name: many_actions_12x30, generator: many_actions, arguments: {contexts: 12, actions: 30, policies: 400, seed: 1}}
    - {file: examples/instances/soare_2.json}
    - {file: examples/instances/soare_5.json}
    - {name: four_click_rates, generator: arms, arguments: {means: [0.06, 0.051, 0.048, 0.042], noise: {kind: bernoulli}}}
    - {name: hard_bernoulli, generator: hard, arguments: {size: 16, noise: {kind: bernoulli}}}
    - {name: many_bernoulli, generator: many_actions, arguments: {noise: {kind: bernoulli}}}
  delta: 0.05
  epsilon: 0.0
  repetitions: 40
  budget: 1000000000

samples_against_goal: # against δ at ε = 0, and against ε at `delta`
  algorithms: [tracking, uniform, elimination, oracle]
  instance: {file: examples/instances/many_actions.json}
  deltas: [0.1, 1.0e-2, 1.0e-4, 1.0e-6, 1.0e-9, 1.0e-12]
  epsilons: [0.2, 0.1, 0.05, 0.02, 0.01, 0.005, 0.002]
  delta: 0.05
  repetitions: 20
  budget: 1000000000

error_rates: # every rival is only just more than ε worse than the best
  algorithms: [tracking, elimination, oracle]
  instances:
    - {name: two_arms, generator: arms, arguments: {means: [0.0, 0.0101]}}
    - {name: hard_4, generator: hard, arguments: {size: 4, gap: 0.0202}}
    - {name: three_click_rates, generator: arms, arguments: {means: [0.05, 0.05, 0.0601], noise: {kind: bernoulli}}}
  deltas: [0.05, 0.1, 0.2, 0.4]
  epsilon: 0.01
  repetitions: 300
  budget: 1000000000

digits:
  algorithms: [tracking, oracle, uniform]
  policies: tree
  cuts: 3
  epsilons: [0.08, 0.04, 0.02, 0.01]
  delta: 0.05
  repetitions: 8
  budget: 100000000

customers: # a live experiment beside a fixed trial, on made-up customers
  policies: [stump, tree]
  epsilons: [0.01, 0.005]
  delta: 0.05
  repetitions: 24

plain_arms: # pairwise bets between arms, live and in `simulate`, beside the lower bound
  repetitions: 300

drift: # every live certificate under weekly swings, a trend and a step
  delta: 0.05
  repetitions: 200

anytime: # a live experiment's intervals, read after every batch
  epsilon: 0.02
  delta: 0.05
  repetitions: 100

# --- A subsidiary outcome under the optimal policy ---

scenarios:
  scenarios: [non_unique, no_margin, margin]

coverage: # the talk's sizes
  scenarios: [non_unique, no_margin, margin]
  rows: 8000
  repetitions: 1000
  draws: 1000
  alpha: 0.05

coverage_3d:
  rows: 8000
  repetitions: 300
  draws: 1000
  alpha: 0.05

coverage_rates:
  scenarios: [non_unique, no_margin, margin]
  rows: [500, 2000, 8000, 32000, 128000]
  repetitions: 100
  draws: 1000
  alpha: 0.05

margin_sweep: # the margin condition holds for orders above 2
  orders: [0.25, 0.5, 1, 2, 4]
  rows: 8000
  repetitions: 200
  draws: 1000
  alpha: 0.05

stress: # a `slow` case runs a quarter of the repetitions
  cases:
    - {scenario: no_effect, rows: 200}
    - {scenario: no_effect, rows: 2000}
    - {scenario: harm_only, rows: 200}
    - {scenario: harm_only, rows: 2000}
    - {scenario: tied_arms, rows: 2000}
    - {scenario: clear_optimum, rows: 200}
    - {scenario: rare_harm, rows: 1000}
    - {scenario: rare_harm, rows: 8000}
    - {scenario: log_normal, rows: 200}
    - {scenario: log_normal_cost, rows: 200}
    - {scenario: log_normal_cost, rows: 2000}
    - {scenario: uneven_costs, rows: 200}
    - {scenario: few_buyers, rows: 4000}
    - {scenario: narrow_winner, rows: 400}
    - {scenario: clustered, rows: 120}
    - {scenario: clustered, rows: 240}
    - {scenario: clustered, rows: 2000}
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
    - {scenario: censored, rows: 4000, slow: true}
    - {scenario: competing, rows: 4000, slow: true}
    - {scenario: rare_harm_censored, rows: 1000, slow: true}
    - {scenario: rare_harm_missing, rows: 1000, slow: true}
    - {scenario: dropout, rows: 4000, slow: true}
    - {scenario: weighted_clusters, rows: 4000, slow: true}
    - {scenario: gaps, rows: 4000, slow: true}
    - {scenario: adjusted, rows: 4000, slow: true}
    - {scenario: propensity_model, rows: 4000, slow: true}
    - {scenario: factorial, rows: 4000, slow: true}
  repetitions: 400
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
    non_unique: 300
    no_margin: 300
    margin: 300
    tie: 300
    binary_tie: 300
    three_arms: 300
    clusters: 300
    rare: 300
    narrow_winner: 600 # a quarter of these make a recommendation
    trees_clear: 100
    trees_tie: 100
    million_trees: 0 # two seconds a trial

caps: # broken caps and lost gain
  rows: 8000
  draws: 1000
  alpha: 0.05
  repetitions:
    proportional: 300
    no_margin: 300
    plateau: 300
    rare: 300
    useless_drug: 100
    useless_capped: 100
    unmet_missing: 300
    unmet_censored: 300
    unmet_skewed: 300
    trees_clear: 100
    trees_rare: 100

frontier:
  files: [config/studies/thornton.yaml] # each gives figures/frontier/<name>.png

learned_rules: # the default rule, beside stumps and a half split
  designs: [none, spread, step, corner]
  methods: [auto, half_split, stump]
  rows: 4000
  repetitions: 30 # a share lost to ±.05, which parts the methods; coverage is pooled over designs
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
  repetitions: 20

# Samples against ε, beside the lower bound.
price_accuracy:
  instance: {file: examples/instances/cubic_revenue.json}
  algorithms: [posterior, tracking, thompson, uniform, discretised]
  epsilons: [0.1, 0.03, 0.01, 0.003, 0.001]
  delta: 0.05
  budget: 1000000000
  repetitions: 16

# Samples and time against the number of prices.
price_counts:
  instance: {file: examples/instances/cubic_revenue.json}
  learners:
    - {algorithm: posterior, up_to: 1000000}
    - {algorithm: tracking, up_to: 10000} # it thins a longer list
    - {algorithm: discretised, up_to: 1000}
  counts: [100, 300, 1000, 10000, 100000, 1000000]
  epsilon: 0.01
  delta: 0.05
  budget: 10000000000
  repetitions: 10

# The identification rate against time on the instance of Soare et al.
arm_identification:
  instance: {file: examples/instances/soare_5.json}
  algorithms: [posterior, tracking, thompson, uniform]
  delta: 0.05
  budget: 3000000
  repetitions: 150

# A logit demand curve, outside a cubic basis and nearly inside a spline basis.
wrong_demand:
  instances:
    - {file: examples/instances/logit_demand.json}
    - {file: examples/instances/logit_demand_spline.json}
  algorithms: [posterior, uniform, discretised]
  epsilons: [0.1, 0.03, 0.01, 0.003, 0.001]
  delta: 0.05
  budget: 1000000000
  repetitions: 20

# Price tests on a ladder, which assume nothing of demand.
price_tests:
  epsilon: 0.05
  delta: 0.05
  budget: 1000000000
  repetitions: 100
  others: [unguarded, monotone, equal_split, discretised, posterior]
  other_repetitions: 5

# The default price test on random curves with drops at round prices.
retail_prices:
  epsilon: 0.05
  delta: 0.05
  budget: 1000000000
  curves: 500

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
