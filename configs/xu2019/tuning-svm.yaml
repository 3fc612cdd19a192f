# What choosing α and β on one hold-out does to the accuracy reported on it. Xu et al.'s (2019) cells for FNCE
# are whole counts out of a fifth of the rows, so this is our guess at how they arose, not the paper's protocol.
paper: Xu et al. (2019)
datasets: [{name: wpbc, allow: Time, drop: lymph_node_status}, wdbc, heart-cleveland, colon]
selectors:
  name: fnce
  label: fnce-radius
  tune:
    alpha: &steps [0, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5]
    beta: *steps
classifiers: {name: svm, label: svm, invariant: false}
metrics: accuracy
protocol: {name: holdout, test_share: 0.2, repeats: 20}
prepare: {gaps: median, nominal: numbers, row_order: original}
features: own
tuning: {folds: 3}
sizes: []
tests: []

as_published: {fit_on: all-rows, choose: best-on-test}

report: views
views:
  - name: tuning
    title: Accuracy of the linear SVM with α and β chosen on the hold-out itself, and inside the training rows
    run: both
    rows: dataset
    values: [{column: mean, spread: std, label: accuracy}, n_features]
    average: true
    order: {run: as-published}
