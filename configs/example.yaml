# fuzzysel run configs/example.yaml
# These datasets are bundled. Your own would be {path: my.csv, target: outcome, group: patient}.
datasets: [wdbc, wine, ionosphere]
selectors:
  - fuzzy-entropy
  - ffs-rrd
  - {name: f-information, measure: v}
  - {name: fnce, grid: {alpha: [0.1, 0.2], beta: [0, 0.05]}}  # four selectors
  - jmi
  - all-features
  - random
classifiers: [similarity, {name: knn, k: 3}]
metrics: [accuracy, balanced-accuracy]
protocol: {name: cv, folds: 10, repeats: 3}
features: half
seed: 0
