# Maji and Pal (2010), Tables 2 and 3: the weight of redundancy β, and the overlap η of the fuzzy sets.
# Our copy of the paper lacks its tables' bodies, so the values of d, β and η are ours.
paper: Maji and Pal (2010)
datasets: [satimage, isolet]
selectors:
  name: f-information
  grid:
    - measure: [mi, v]
      partition: [fuzzy, crisp]
      beta: [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1]
    - measure: [mi, v]
      eta: [0.5, 0.6, 0.7, 0.8, 0.9, 1, 1.1, 1.2, 1.3, 1.4, 1.6, 1.7, 1.8, 1.9, 2]  # the first grid has 1.5
classifiers:
  - {name: c45, label: c45, invariant: false}
  - {name: knn, label: knn, k: sqrt, ties: all, invariant: false}
metrics: [accuracy, relev, redun, class-separability, entropy, representation-entropy]
protocol: holdout  # the donors' split. Nothing leaks across it, so one run serves as both.
prepare: {classifiers: {order: original}}
sizes: []
tests: []

overrides:
  - {where: {dataset: satimage}, set: {features: 10}}
  - {where: {dataset: isolet}, set: {features: 25}}

report: views
views:
  - &table
    name: table2
    title: "Table 2: different values of β, at η = 1.5"
    where: {selector.eta: 1.5}
    rows: [dataset, selector.measure, selector.partition, selector.beta]
    bold: selector.beta
    columns: [metric, classifier]
    format: error
    labels:
      {selector.beta: β, selector.eta: η, mi: MI, v: V, c45: C4.5, knn: K-NN, relev: RELEV, redun: REDUN,
       class-separability: S, entropy: E, representation-entropy: H_R}
  - <<: *table
    name: table3
    title: "Table 3: different values of η, at β = 0.5"
    where: {selector.partition: fuzzy, selector.beta: 0.5}
    rows: [dataset, selector.measure, selector.eta]
    bold: selector.eta
