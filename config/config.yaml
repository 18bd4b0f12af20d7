seed: 2024
chunk_seconds: 60 # CPU time that one job of replicates aims at; it changes no result
results: results
figures: figures
experiments: []
plugins: {}
benchmarks:
  names: []
  scales: [1, 10]
