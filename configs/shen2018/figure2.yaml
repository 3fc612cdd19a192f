# Shen, Chen and Garibaldi (2018), Fig. 2: nine similarity classifiers on all features, against the exponent p.
paper: Shen, Chen and Garibaldi (2018)
datasets: [wbc, wdbc, parkinsons]
selectors: all-features
classifiers:
  name: similarity
  label: similarity
  invariant: false
  grid:
    ideal: [arithmetic, geometric, harmonic]
    mean: [arithmetic, geometric, harmonic]
    p: [0.1, 0.5, 1, 1.5, 2, 3, 4, 6, 8, 10]  # the text lists no values
metrics: accuracy
protocol: {name: half-splits, repeats: 1000}
prepare: {gaps: drop}
sizes: []
tests: []

as_published: {fit_on: all-rows, scale_test: own-range, groups: ignore}

report: views
views:
  - name: figure2
    title: "Fig. 2: accuracy against p, by the mean of the ideal vector and then of the similarities"
    kind: line
    run: both
    x: classifier.p
    series: [classifier.ideal, classifier.mean]
    panels: [run, dataset]
    order: {run: as-published}
    labels: {wbc: WBC, wdbc: WDBC, parkinsons: Parkinsons}
