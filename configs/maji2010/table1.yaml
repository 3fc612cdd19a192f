# Maji and Pal (2010), Table 1: C4.5's error with mutual information, in fuzzy and in crisp spaces.
# Our copy of the paper lacks its tables' bodies, so the values of d, β and η are ours.
paper: Maji and Pal (2010)
datasets: [ecoli, wine, ionosphere, letter, satimage, isolet]
selectors:
  name: f-information
  grid:
    - {partition: fuzzy, beta: [0, 0.5, 1], eta: [1, 1.5, 2]}
    - {partition: crisp, beta: [0, 0.5, 1]}
    # The paper does not say where its crisp bins are cut, and its first claim depends on that.
    - {partition: [crisp-wide, equal-width, equal-frequency]}
classifiers: {name: c45, label: c45, invariant: false}
metrics: accuracy
protocol: loo
prepare: {classifiers: {order: original}}
features: 5
tests: []

as_published: {fit_on: all-rows}

overrides:
  - where: {dataset: [letter, satimage, isolet]}  # the donors' split, which nothing leaks across
    set: {protocol: holdout, as_published: {fit_on: training-rows}}
  - {where: {dataset: [ecoli, wine]}, set: {sizes: [2, 3, 4, 5, 6]}}
  - {where: {dataset: ionosphere}, set: {sizes: [2, 3, 5, 10]}}
  - {where: {dataset: letter}, set: {sizes: [2, 4, 6, 8, 10, 15], features: 6}}
  - {where: {dataset: satimage}, set: {sizes: [2, 5, 10, 20, 35]}}
  - {where: {dataset: isolet}, set: {sizes: [5, 10, 25, 50]}}

report: views
views:
  - name: table1
    title: "Table 1: error of C4.5 with selection by mutual information"
    table: curves
    run: both
    rows: [run, dataset, size]
    columns: [selector.partition, selector.beta, selector.eta]
    bold: [selector.partition, selector.beta, selector.eta]
    format: error
    order: {run: as-published}
    labels: {size: d, selector.beta: β, selector.eta: η}
