# Xu et al. (2019), Tables 4-6: FNCE against two older reducts.
paper: Xu et al. (2019)
datasets:
  - {name: wpbc, allow: Time, drop: lymph_node_status}  # leaves Table 3's 198 complete rows of 32 features
  - wdbc
  - heart-cleveland
  - colon
selectors:
  - all-features
  - fisen
  - {name: fnrs, label: fnrs, cut: 0.5, inclusion: 0.6}  # chosen to come near the paper's sizes
  - {name: fnce, label: fnce-printed, reading: printed}  # the equations as they stand
  - {name: fnce, label: fnce-radius, reading: radius}  # our repair, not the authors' method
classifiers:
  - {name: svm, label: svm, invariant: false}
  - {name: knn, label: knn, scale: false, ties: all, invariant: false}
metrics: accuracy
protocol: {name: cv, folds: 10, repeats: 5}
prepare: {gaps: median, nominal: numbers, classifiers: {values: min-max}}
features: own
sizes: []
baseline: all-features
tests: corrected-t

overrides:  # Table 7
  - {where: {dataset: wpbc, selector: fnce}, set: {alpha: 0.1, beta: 0.1}}
  - {where: {dataset: wdbc, selector: fnce}, set: {alpha: 0.1, beta: 0.05}}
  - {where: {dataset: heart-cleveland, selector: fnce}, set: {alpha: 0.2, beta: 0}}
  - {where: {dataset: colon, selector: fnce}, set: {alpha: 0.2, beta: 0.5}}

as_published: {fit_on: all-rows, values: published.csv}

report: views
views:
  - &table
    name: table4
    title: "Table 4: number of selected features"
    where: {classifier: svm}
    values: n_features
    run: both
    rows: [run, dataset]
    columns: selector
    average: true
    order: {run: as-published}
    labels:
      average: Average
      wpbc: WPBC
      wdbc: WDBC
      heart-cleveland: Heart-Cle
      colon: Colon
      all-features: Raw data
      fisen: FISEN
      fnrs: FNRS
      fnce-printed: FNCE, printed
      fnce-radius: FNCE, radius
  - &accuracy
    <<: *table
    name: table5
    title: "Table 5: accuracy of the linear SVM"
    values: mean
    bold: selector
    digits: 2
  - <<: *accuracy
    name: table6
    title: "Table 6: accuracy of 3-NN"
    where: {classifier: knn}
