# Xu et al. (2019), Figs. 1-4: FNCE's size and accuracy over α and β, under both readings.
# Section 4.3 says that 3-NN gives roughly the same as the SVM, so it is run on the same subsets.
paper: Xu et al. (2019)
datasets: [{name: wpbc, allow: Time, drop: lymph_node_status}, wdbc, heart-cleveland, colon]
selectors:
  name: fnce
  grid:
    reading: [printed, radius]
    alpha: &steps [0, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5]
    beta: *steps
classifiers:
  - {name: svm, label: svm, invariant: false}
  - {name: knn, label: knn, ties: all, invariant: false}
metrics: accuracy
protocol: {name: cv, folds: 10, repeats: 1}
prepare: {gaps: median, nominal: numbers}
features: own
sizes: []
tests: []

as_published: {fit_on: all-rows}

report: views
views:
  - &figure
    name: figure1
    title: "Fig. 1: WPBC"
    where: {dataset: wpbc, classifier: svm}
    kind: heatmap
    run: both
    x: selector.alpha
    y: selector.beta
    values: [{column: n_features, digits: 0}, {column: mean, digits: 0}]
    panels: [dataset, selector.reading, run]
    order: {run: as-published}
    labels: {selector.alpha: α, selector.beta: β, wpbc: WPBC, wdbc: WDBC, heart-cleveland: Heart-Cle, colon: Colon}
  - {<<: *figure, name: figure2, title: "Fig. 2: WDBC", where: {dataset: wdbc, classifier: svm}}
  - {<<: *figure, name: figure3, title: "Fig. 3: Heart-Cle", where: {dataset: heart-cleveland, classifier: svm}}
  - {<<: *figure, name: figure4, title: "Fig. 4: Colon", where: {dataset: colon, classifier: svm}}
  - <<: *figure
    name: grid-3nn
    title: "Section 4.3: accuracy of 3-NN over α and β"
    where: {classifier: knn}
    run: as-published
    values: {column: mean, digits: 0}
    panels: [dataset, selector.reading]
