datasets:
- name: iris
- name: wine
selectors:
- name: mim
  label: mim
  bins: 10
  binning: auto
- name: sequential
  label: sequential[metric=Accuracy,folds=2]
  metric:
    name: fuzzysel.evaluation.metrics:Accuracy
  folds: 2
  classifier: knn
- name: random
  label: random
  random_state: 0
  draws: 10
classifiers:
- name: lda
  label: lda
  ridge: 0.03
  balanced: false
metrics:
- name: accuracy
  label: accuracy
tests:
- name: corrected-t
  label: corrected-t[floor=false]
  variance: calibrated
  floor: false
- name: mcnemar
  label: mcnemar
  pooled: false
  compare_on: right
protocol:
  name: cv
  folds: 3
  repeats: 1
max_repeats: null
features: 25%
sizes:
- 2
positive: null
probes: null
baseline: null
families: false
seed: 0
prepare:
  gaps: mean
  nominal: categories
  robust: null
  selectors:
    values: raw
    bins: 10
    binning: auto
    max_categories: null
    max_pairwise_rows: null
  classifiers:
    values: raw
    bins: 10
    binning: auto
    max_categories: null
    max_pairwise_rows: null
    order: ranked
tuning:
  folds: 5
  tolerance: 0.0
noise: []
overrides: []
as_published: null
select: null
report: views
math: false
views:
- name: p-values
  table: tests
  where:
    test:
    - corrected-t[floor=false]
  rows:
  - dataset
  - selector
  - other
