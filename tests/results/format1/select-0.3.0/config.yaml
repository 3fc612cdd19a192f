datasets:
- name: iris
selectors:
- name: mim
  label: mim
  bins: 10
  binning: auto
- name: all-features
  label: all-features
classifiers:
- name: lda
  label: lda
  ridge: 0.03
  balanced: true
metrics:
- name: balanced-accuracy
  label: balanced-accuracy
- name: accuracy
  label: accuracy
tests:
- name: corrected-t
  label: corrected-t
  variance: calibrated
  floor: true
- name: mcnemar
  label: mcnemar
  pooled: false
  compare_on: right
protocol:
  name: cv
  folds: 3
  repeats: 1
max_repeats: null
features: 2
sizes: []
positive: null
probes: null
baseline: null
families: true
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
select:
  keep: []
  estimate: true
  test: null
report: views
math: false
views: []
