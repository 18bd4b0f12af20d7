# Every rule and every experiment at tiny sizes, merged into config.yaml. The numbers mean nothing.
results: results/smoke
figures: results/smoke/figures

experiments:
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
  - benchmarks

rho_against_m: {sizes: [2, 8]}
frank_wolfe: {policies: [20, 60], repetitions: 2}
solver_time: {policies: [10, 30], contexts: 10}

samples_against_m: {sizes: [2, 4, 8], repetitions: 2}
samples_over_yardstick:
  instances: [{file: examples/instances/many_actions.json}]
  repetitions: 2
  budget: 300000
samples_against_goal: {algorithms: [tracking], deltas: [0.1, 0.01], epsilons: [0.1], repetitions: 2}
error_rates:
  algorithms: [tracking]
  instances: [{file: examples/instances/many_actions.json}]
  deltas: [0.1, 0.4]
  repetitions: 2
digits: {policies: stump, cuts: 1, epsilons: [0.2, 0.1], repetitions: 2}
customers: {policies: [stump], epsilons: [0.08], repetitions: 2, shops: [revenue to 500], shop_repetitions: 2}
plain_arms: {repetitions: 2}
drift: {delta: 0.5, repetitions: 2}
anytime: {epsilon: 0.1, repetitions: 2}

coverage: {rows: 500, repetitions: 4, draws: 200}
coverage_3d: {rows: 500, repetitions: 2, draws: 200}
coverage_rates: {scenarios: [no_margin], rows: [500, 2000], repetitions: 2, draws: 200}
margin_sweep: {orders: [1, 4], rows: 500, repetitions: 2, draws: 200}
stress:
  cases:
    - {scenario: tied_arms, rows: 200}
    - {scenario: clustered, rows: 240}
    - {scenario: weighted_clusters, rows: 400, slow: true}
  repetitions: 2
  draws: 200
two_stages: {rows: 1000, draws: 1000}

deployed:
  rows: 500
  draws: 200
  repetitions: {non_unique: 0, no_margin: 0, margin: 0, tie: 2, binary_tie: 0, three_arms: 0,
    clusters: 0, rare: 0, narrow_winner: 0, trees_clear: 0, trees_tie: 0}
caps:
  rows: 500
  draws: 200
  repetitions: {proportional: 2, no_margin: 0, plateau: 0, rare: 0, trees_clear: 0, trees_rare: 0,
    useless_drug: 0, useless_capped: 0, unmet_missing: 0, unmet_censored: 2, unmet_skewed: 0}
learned_rules: {designs: [step], rows: 1500, repetitions: 2, draws: 200}

price_allocation: {epsilon: 0.1, budget: 2000, repetitions: 2}
price_accuracy: {epsilons: [0.3, 0.1], budget: 20000, repetitions: 2}
price_counts: {counts: [10, 100], epsilon: 0.1, repetitions: 2}
arm_identification: {budget: 1000, repetitions: 2}
wrong_demand:
  instances: [{file: examples/instances/logit_demand.json}]
  epsilons: [0.1, 0.03]
  repetitions: 2
price_tests:
  {epsilon: 0.2, budget: 2000, repetitions: 2, others: [equal_split, posterior], other_repetitions: 2}
retail_prices: {epsilon: 0.2, budget: 2000, curves: 2}

benchmarks: {names: [bootstrap], scales: [1]}
