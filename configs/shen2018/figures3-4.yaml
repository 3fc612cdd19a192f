# Shen, Chen and Garibaldi (2018), Figs. 3 and 4: three fuzzy entropies, and the two orders of removal.
paper: Shen, Chen and Garibaldi (2018)
datasets: [wbc, wdbc, parkinsons]
selectors:
  - {name: fuzzy-entropy, label: de-luca}
  - {name: fuzzy-entropy, label: parkash, entropy: parkash}
  - {name: fuzzy-entropy, label: kosko, entropy: kosko}
  - luukka
classifiers: {name: similarity, label: similarity, invariant: false}
metrics: accuracy
protocol: {name: half-splits, repeats: 1000}
prepare: {gaps: drop}
features: half-up
sizes: all
tests: []

as_published: {fit_on: all-rows, scale_test: own-range, groups: ignore}

report: views
views:
  - name: figure3
    title: "Fig. 3: each feature's fuzzy entropy on all rows, in De Luca and Termini's order"
    kind: line
    table: rankings
    where: {selector: [de-luca, parkash, kosko]}
    x: feature
    series: selector
    panels: dataset
    rescale: true
    labels:
      <<: &datasets {wbc: WBC, wdbc: WDBC, parkinsons: Parkinsons}
      score: entropy
      de-luca: De Luca
      parkash: Parkash
      kosko: Kosko

  - name: figure4
    title: "Fig. 4: accuracy under the two orders of removal"
    kind: line
    table: curves
    run: both
    where: {selector: [de-luca, luukka]}
    x: removed
    series: selector
    panels: [run, dataset]
    order: {run: as-published}
    labels:
      <<: *datasets
      de-luca: lowest entropy removed first
      luukka: highest entropy removed first
