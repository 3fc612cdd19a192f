# Salem, Liu, Chen and Chen (2020), Figs. 6 and 7: how alike the subsets are on noisy copies of the data.
paper: Salem, Liu, Chen and Chen (2020)
datasets:
  [{name: wpbc, allow: Time}, wdbc, climate, credit, dermatology, retinopathy, fertility, heart-statlog, ionosphere, iris,
   libras, qsar, zoo]
selectors:
  - {name: cife, label: cife, binning: equal-frequency}
  - {name: jmi, label: jmi, binning: equal-frequency}
  - {name: jmim, label: jmim, binning: equal-frequency}
  - {name: wrfs, label: wrfs, binning: equal-frequency}
  - {name: cmim3, label: cmim3, binning: equal-frequency, shrinkage: paper}
  - {name: jmi3, label: jmi3, binning: equal-frequency, shrinkage: paper}
  - {name: migm, label: migm, binning: equal-frequency}
  - {name: l-frfs, label: l-frfs, scale: false}
  - {name: ffs-rrd, label: ffs-rrd, scale: false}
  - {name: fwrfs, label: fwrfs, scale: false}  # the half of FFS-RRD that the paper does not report
classifiers: []
protocol: holdout  # nothing is classified, so the least splitting will do
prepare: {nominal: numbers}
features: half
sizes: up-to-compared
tests: []

# The paper asks for "10% of noise", Gaussian. We read that as a tenth of each column's standard deviation.
# Kuncheva's index needs subsets of one size, so a short reduct is padded.
noise: {kind: feature, levels: 0.1, copies: 10, scores: false, pad: true}

as_published: {values: published-stability.csv}  # no rows are tested, so none can leak

report: views
views:
  - &figure
    name: figure6
    title: "Fig. 6: stability, averaged over the sizes up to half and then over the datasets"
    kind: bar
    table: stability
    where: {measure: kuncheva, perturbation: feature-noise=0.1}
    x: selector
    format: percent
    labels:
      value: stability
      cife: CIFE
      jmi: JMI
      jmim: JMIM
      wrfs: WRFS
      cmim3: CMIM3
      jmi3: JMI3
      migm: MIGM
      l-frfs: L-FRFS
      ffs-rrd: FFS-RRD
      fwrfs: FWRFS
  - <<: *figure
    name: figure7
    title: "Fig. 7: stability at half the features, over the datasets"
    kind: box
    where: {measure: kuncheva, perturbation: feature-noise=0.1, compared: true}
