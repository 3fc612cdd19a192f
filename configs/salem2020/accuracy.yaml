# Salem, Liu, Chen and Chen (2020), Tables 4-7 and Figs. 3-5: FFS-RRD against eight selectors.
paper: Salem, Liu, Chen and Chen (2020)
datasets:
  [{name: wpbc, allow: Time}, wdbc, climate, credit, dermatology, retinopathy, fertility, heart-statlog, ionosphere, iris,
   libras, qsar, zoo]
selectors:
  # Ten equal-frequency bins, and unscaled values for the fuzzy methods, are what regenerates the tables.
  - {name: cife, label: cife, binning: equal-frequency}
  - {name: jmi, label: jmi, binning: equal-frequency}
  - {name: jmim, label: jmim, binning: equal-frequency}
  - {name: wrfs, label: wrfs, binning: equal-frequency}
  - {name: cmim3, label: cmim3, binning: equal-frequency, shrinkage: paper}
  - {name: jmi3, label: jmi3, binning: equal-frequency, shrinkage: paper}
  - {name: migm, label: migm, binning: equal-frequency}
  - {name: l-frfs, label: l-frfs, scale: false}
  - {name: ffs-rrd, label: ffs-rrd, scale: false}
classifiers:
  - {name: naive-bayes, label: naive-bayes, invariant: false}
  - {name: svm, label: svm, votes: true, invariant: false}  # as Weka's SMO, whose AUC is therefore low
  - {name: knn, label: knn, ties: all, invariant: false}
  - {name: c45, label: c45, invariant: false}
metrics:
  - accuracy
  - {name: f-measure, label: f-measure, average: majority}  # no average over the classes comes near the paper's
  - {name: auc, label: auc, average: weighted}
protocol: {name: cv, folds: 10, repeats: 10}
prepare:
  nominal: numbers
  classifiers: {values: bins, binning: equal-frequency}
features: half
sizes: []
baseline: ffs-rrd
tests: corrected-t

overrides:
  - {where: {selector: [cmim3, jmi3, migm]}, set: {features: half-up}}

as_published: {fit_on: all-rows, values: published-accuracy.csv}

report: views
views:
  - &table
    name: table4
    title: "Table 4: average accuracy of naive Bayes"
    where: {classifier: naive-bayes, metric: accuracy}
    run: both
    rows: [run, dataset]
    columns: selector
    bold: selector
    average: true
    order: {run: as-published}
    labels: &names
      average: Average
      wpbc: BCW Prognostic
      wdbc: BCW Diagnostic
      climate: CMSC
      credit: Credit Approval
      dermatology: Dermatology
      retinopathy: DRD
      fertility: Fertility
      heart-statlog: Heart
      ionosphere: Ionosphere
      iris: Iris
      libras: Libras Movement
      qsar: QSAR
      zoo: Zoo
      cife: CIFE
      jmi: JMI
      jmim: JMIM
      wrfs: WRFS
      cmim3: CMIM3
      jmi3: JMI3
      migm: MIGM
      l-frfs: L-FRFS
      ffs-rrd: FFS-RRD
      naive-bayes: NB
      svm: SVM
      knn: KNN
      c45: DT
  - <<: *table
    name: table5
    title: "Table 5: average accuracy of the SVM"
    where: {classifier: svm, metric: accuracy}
  - <<: *table
    name: table6
    title: "Table 6: average accuracy of 3-NN"
    where: {classifier: knn, metric: accuracy}
  - <<: *table
    name: table7
    title: "Table 7: average accuracy of C4.5"
    where: {classifier: c45, metric: accuracy}

  - &figure
    name: figure3
    title: "Fig. 3: F-measure of the majority class, averaged over the datasets"
    where: {metric: f-measure}
    kind: bar
    run: both
    x: classifier
    series: selector
    panels: run
    limits: [75, 92]
    order: {run: as-published}
    labels: *names
  - <<: *figure
    name: figure4
    title: "Fig. 4: AUC, averaged over the datasets"
    where: {metric: auc}
  - <<: *figure
    name: figure5
    title: "Fig. 5: the three metrics, averaged over the classifiers and the datasets"
    where: {}
    x: metric
