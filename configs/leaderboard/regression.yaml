# Continuous targets: tables, spectra and genes. measure.py supplies the selectors that support regression.
datasets: [diabetes, concrete, meats, ames, chemical, gasoline, riboflavin]
protocol: {name: cv, folds: 5, repeats: 2}
regressors: [ridge, knn, cart]
metrics: r2
features: curve
sizes: []
tests: []
report: views
