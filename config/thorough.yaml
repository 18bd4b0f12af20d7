# Larger counts, merged into config.yaml, for the experiments that look for rare failures. They
# take about an hour of CPU time.
results: results/thorough
figures: results/thorough/figures

experiments: [error_rates, drift, anytime, stress, deployed, caps]

error_rates: {deltas: [0.05, 0.1, 0.2, 0.4], repetitions: 600}
drift: {delta: 0.05, repetitions: 400}
anytime: {repetitions: 300}
stress: {repetitions: 800}
deployed:
  repetitions: {non_unique: 400, no_margin: 400, margin: 400, tie: 400, binary_tie: 400, rare: 400,
    three_arms: 400, clusters: 400, narrow_winner: 1600, trees_clear: 400, trees_tie: 400}
caps:
  repetitions: {proportional: 800, no_margin: 800, plateau: 800, rare: 300, useless_drug: 300,
    useless_capped: 300, unmet_missing: 300, unmet_censored: 300, unmet_skewed: 800,
    trees_clear: 300, trees_rare: 300}
