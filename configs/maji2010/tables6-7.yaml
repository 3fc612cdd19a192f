# Maji and Pal (2010), Tables 6 and 7: the best f-information measure against the two QuickReducts.
paper: Maji and Pal (2010)
datasets: [ecoli, wine, ionosphere, letter, satimage, isolet]
selectors:
  # The measure is chosen by C4.5's error: on the test rows under the paper's protocol, else inside the training rows.
  - name: f-information
    label: best-fuzzy
    tune: &measures
      - {measure: [mi, v]}
      - {measure: [i, renyi], alpha: [0.2, 0.5, 0.8, 1.5, 2, 3, 4, 5]}
      - {measure: m, alpha: [0.2, 0.5, 0.8]}
      - {measure: chi, alpha: [1.5, 2, 3, 4, 5]}
  - {name: f-information, label: best-crisp, partition: crisp, tune: *measures}
  - fuzzy-rough-quickreduct
  - rough-quickreduct
  # Not in the paper: untuned fuzzy mutual information with as many features as each reduct, for a like comparison.
  - {name: f-information, label: mi-as-fuzzy-rough}
  - {name: f-information, label: mi-as-rough}
classifiers:
  - {name: c45, label: c45, invariant: false}
  - {name: knn, label: knn, k: sqrt, ties: all, invariant: false}
metrics: [accuracy, relev, redun, class-separability, entropy, representation-entropy]
protocol: loo
prepare: {row_order: original, classifiers: {order: original}}
tuning: {folds: 3}
sizes: []
tests: []

as_published: {fit_on: all-rows, choose: best-on-test}

overrides:
  - where: {dataset: [letter, satimage, isolet]}  # the donors' split
    set: {protocol: holdout, as_published: {fit_on: training-rows}}
  - {where: {selector: [fuzzy-rough-quickreduct, rough-quickreduct]}, set: {features: own}}
  # d is that of Tables 4 and 5 for Letter and Satimage, and ours elsewhere.
  - {where: {dataset: [ecoli, wine]}, set: {features: 4}}
  - {where: {dataset: letter}, set: {features: 6}}
  - {where: {dataset: [ionosphere, satimage]}, set: {features: 10}}
  - {where: {dataset: isolet}, set: {features: 25}}
  # The reducts' lengths under the paper's protocol. claims.py compares only where they are equal.
  - {where: {selector: mi-as-fuzzy-rough, dataset: ecoli}, set: {features: 3}}
  - {where: {selector: mi-as-fuzzy-rough, dataset: wine}, set: {features: 2}}
  - {where: {selector: mi-as-fuzzy-rough, dataset: ionosphere}, set: {features: 1}}
  - {where: {selector: mi-as-fuzzy-rough, dataset: [letter, satimage]}, set: {features: 7}}
  - {where: {selector: mi-as-fuzzy-rough, dataset: isolet}, set: {features: 4}}
  - {where: {selector: mi-as-rough, dataset: [ecoli, letter, satimage]}, set: {features: 100%}}
  - {where: {selector: mi-as-rough, dataset: wine}, set: {features: 6}}
  - {where: {selector: mi-as-rough, dataset: ionosphere}, set: {features: 14}}
  - {where: {selector: mi-as-rough, dataset: isolet}, set: {features: 16}}

report: views
views:
  - &table
    name: table6
    title: "Table 6: the best f-information measure against QuickReduct"
    where: {selector: [best-fuzzy, best-crisp, fuzzy-rough-quickreduct, rough-quickreduct]}
    run: both
    rows: [run, dataset, selector]
    columns: [metric, classifier]
    lead: n_features
    bold: selector
    format: error
    order: {run: as-published}
    labels: &names
      {n_features: d, c45: C4.5, knn: K-NN, relev: RELEV, redun: REDUN, class-separability: S, entropy: E,
       representation-entropy: H_R, best-fuzzy: "f-information, fuzzy", best-crisp: "f-information, crisp",
       fuzzy-rough-quickreduct: fuzzy-rough QuickReduct, rough-quickreduct: rough QuickReduct,
       mi-as-fuzzy-rough: MI at the fuzzy-rough d, mi-as-rough: MI at the rough d}
  - <<: *table
    name: table6-equal-sizes
    title: QuickReduct against fuzzy mutual information with as many features
    where: {selector: [fuzzy-rough-quickreduct, mi-as-fuzzy-rough, rough-quickreduct, mi-as-rough]}
    bold: []

  - name: table6-measures
    title: The measures that Table 6 takes as the best
    table: choices
    run: as-published
    rows: dataset
    columns: selector
    labels: *names

  - name: table7
    title: "Table 7: time to select on all rows, once the measure is chosen"
    table: timings
    run: as-published
    rows: dataset
    columns: selector
    format: milliseconds
    labels: *names
