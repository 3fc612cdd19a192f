# Maji and Pal (2010), Tables 4 and 5: the 26 f-information measures, at β = 0.5 and η = 1.5.
paper: Maji and Pal (2010)
datasets: [letter, satimage]
selectors:
  - {name: f-information, grid: {partition: &spaces [fuzzy, crisp], measure: [mi, v], alpha: 1}}
  - {name: f-information, grid: {partition: *spaces, measure: [i, renyi], alpha: [0.2, 0.5, 0.8, 1.5, 2, 3, 4, 5]}}
  - {name: f-information, grid: {partition: *spaces, measure: m, alpha: [0.2, 0.5, 0.8]}}
  - {name: f-information, grid: {partition: *spaces, measure: chi, alpha: [1.5, 2, 3, 4, 5]}}
classifiers:
  - {name: c45, label: c45, invariant: false}
  - {name: knn, label: knn, k: sqrt, ties: all, invariant: false}
metrics: [accuracy, relev, redun, class-separability, entropy, representation-entropy]
protocol: holdout  # the donors' split. Nothing leaks across it, so one run serves as both.
prepare: {classifiers: {order: original}}
sizes: []
tests: []

overrides:
  - {where: {dataset: letter}, set: {features: 6}}
  - {where: {dataset: satimage}, set: {features: 10}}

report: views
views:
  - &table
    name: table4
    title: "Table 4: the f-information measures on Letter, at d = 6"
    where: {dataset: letter}
    rows: [selector.measure, selector.alpha]
    bold: [selector.measure, selector.alpha]
    columns: [selector.partition, metric, classifier]
    format: error
    labels:
      {selector.alpha: α, mi: MI, v: V, i: I, m: M, chi: χ, renyi: Rényi, c45: C4.5, knn: K-NN, relev: RELEV,
       redun: REDUN, class-separability: S, entropy: E, representation-entropy: H_R}
  - <<: *table
    name: table5
    title: "Table 5: the f-information measures on Satimage, at d = 10"
    where: {dataset: satimage}
