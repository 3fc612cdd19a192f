# Shen, Chen and Garibaldi (2018), Tables IV and V and Fig. 5: fuzzy entropy against six of Weka's filters.
paper: Shen, Chen and Garibaldi (2018)
datasets: [wbc, wdbc, parkinsons]
selectors:
  - fuzzy-entropy
  - chi-square
  - correlation
  - gain-ratio
  - information-gain
  - {name: relieff, label: relieff, ties: first}  # Weka's rule
  - symmetrical-uncertainty
classifiers: {name: similarity, label: similarity, invariant: false}
metrics: accuracy
protocol: {name: half-splits, repeats: 1000}
prepare: {gaps: drop}  # leaves 683 of WBC's 699 rows
sizes: all

baseline: fuzzy-entropy
tests:
  # The form that gives Table V. It counts each row about 500 times, so its p-values mean little.
  - {name: mcnemar, label: pooled-mcnemar, pooled: true, compare_on: labels}
  - mcnemar
  - corrected-t

# Table IV's sizes, which the paper took from the peaks of its test curves. Both runs keep them.
overrides:
  - {where: {dataset: wbc}, set: {features: 7}}
  - {where: {dataset: wbc, selector: gain-ratio}, set: {features: 6}}
  - {where: {dataset: wdbc}, set: {features: 5}}
  - {where: {dataset: wdbc, selector: fuzzy-entropy}, set: {features: 8}}
  - {where: {dataset: wdbc, selector: [correlation, relieff]}, set: {features: 4}}
  - {where: {dataset: parkinsons, selector: fuzzy-entropy}, set: {features: 9}}
  - {where: {dataset: parkinsons, selector: [chi-square, information-gain]}, set: {features: 2}}
  - {where: {dataset: parkinsons, selector: [correlation, symmetrical-uncertainty]}, set: {features: 3}}
  - {where: {dataset: parkinsons, selector: gain-ratio}, set: {features: 6}}
  - {where: {dataset: parkinsons, selector: relieff}, set: {features: 8}}

as_published: {fit_on: all-rows, scale_test: own-range, groups: ignore, values: published.csv}

report: views
views:
  - name: table4
    title: "Table IV: mean classification accuracy of different feature selection methods"
    run: both
    rows: [run, selector]
    columns: dataset
    values: [{column: mean, label: Acc. (%), digits: 2}, {column: n_features, label: Nb.}]
    bold: selector
    order: &published-first {run: as-published}
    labels: &names
      selector: Methods
      other: Methods
      wbc: WBC
      wdbc: WDBC
      parkinsons: Parkinsons
      fuzzy-entropy: Proposed
      chi-square: Chi square
      correlation: Correlation
      gain-ratio: Gain Ratio
      information-gain: Info. Gain
      relieff: ReliefF
      symmetrical-uncertainty: Sym. Unc.
      pooled-mcnemar: McNemar, pooled
      mcnemar: McNemar, one split

  - name: table5
    title: "Table V: p-values against the proposed method. Both McNemar tests raise too many false alarms; the t-test does not"
    table: tests
    run: both
    where: {test: [pooled-mcnemar, mcnemar, corrected-t]}
    rows: [run, other]
    columns: [test, dataset]
    digits: 3
    order: *published-first
    labels: *names

  - name: figure5
    title: "Fig. 5: accuracy of the seven rankings as features are removed"
    kind: line
    table: curves
    run: both
    x: removed
    series: selector
    panels: [run, dataset]
    order: *published-first
    labels: *names
