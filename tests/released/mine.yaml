results: results/mine
figures: results/mine/figures
experiments: [samples_against_m, coverage]
samples_against_m: {algorithms: [tracking, "my_learner:Greedy"], sizes: [4, 8, 16], repetitions: 3}
coverage: {scenarios: ["my_scenario:wave"], rows: 1000, repetitions: 5}
