# Passemiers et al. (2023): the share of true features among the best p, where p is their number. Each problem has
# 1,000 rows, one dataset for each width, and the training parts of six folds.
paper: Passemiers et al. (2023)
selectors:
  - {name: "sklearn.ensemble:RandomForestClassifier", label: forest, n_estimators: 500}
  - {name: mrmr, label: mrmr, binning: hazen}
  - {name: relieff, label: relief, k: 1, ties: first}
  # The four papers' methods, which that table lacks.
  - fuzzy-entropy
  - ffs-rrd
  - f-information
  - fnce
  - {name: random, draws: 10}
metrics: recovery
tests: []
protocol: {name: cv, folds: 6, repeats: 1}
features: truth
sizes: []
report: views
datasets:
  - ring[columns=2]
  - ring[columns=4]
  - ring[columns=8]
  - ring[columns=16]
  - ring[columns=32]
  - ring[columns=64]
  - ring[columns=128]
  - ring[columns=256]
  - ring[columns=512]
  - ring[columns=1024]
  - ring[columns=2048]
  - xor[columns=2]
  - xor[columns=4]
  - xor[columns=8]
  - xor[columns=16]
  - xor[columns=32]
  - xor[columns=64]
  - xor[columns=128]
  - xor[columns=256]
  - xor[columns=512]
  - xor[columns=1024]
  - xor[columns=2048]
  - ring-xor[columns=4]
  - ring-xor[columns=8]
  - ring-xor[columns=16]
  - ring-xor[columns=32]
  - ring-xor[columns=64]
  - ring-xor[columns=128]
  - ring-xor[columns=256]
  - ring-xor[columns=512]
  - ring-xor[columns=1024]
  - ring-xor[columns=2048]
  - ring-xor-sum[columns=6]
  - ring-xor-sum[columns=8]
  - ring-xor-sum[columns=16]
  - ring-xor-sum[columns=32]
  - ring-xor-sum[columns=64]
  - ring-xor-sum[columns=128]
  - ring-xor-sum[columns=256]
  - ring-xor-sum[columns=512]
  - ring-xor-sum[columns=1024]
  - ring-xor-sum[columns=2048]
