# Maji and Pal (2010), section 7.1: the two features that fuzzy mutual information picks on Iris, and all four.
# partitions.py gives the fuzzy sets and the scores behind the picks.
paper: Maji and Pal (2010)
datasets: iris
selectors: [f-information, all-features]
classifiers:
  - {name: c45, label: c45, invariant: false}
  - {name: knn, label: knn, k: sqrt, ties: all, invariant: false}
metrics: [accuracy, relev, redun, class-separability, entropy, representation-entropy]
protocol: loo
prepare: {classifiers: {order: original}}
features: 2
sizes: []
tests: []

as_published: {fit_on: all-rows}

report: views
views:
  - name: indexes
    title: Errors and indexes on Iris
    run: both
    rows: [run, selector]
    columns: [metric, classifier]
    lead: n_features
    format: error
    order: {run: as-published}
    labels:
      {n_features: d, c45: C4.5, knn: K-NN, relev: RELEV, redun: REDUN, class-separability: S, entropy: E,
       representation-entropy: H_R}
