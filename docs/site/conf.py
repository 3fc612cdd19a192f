"""Sphinx settings. The source directory is the repository's root, so that relative links also work outside the site."""

import sys
from pathlib import Path

import fuzzysel

sys.path.append(str(Path(__file__).parent))

project = "fuzzysel"
release = fuzzysel.__version__
root_doc = "docs/index"
include_patterns = [
    "*.md",
    "docs/**.md",
    "results/*.md",
    "results/*/*.md",
    "results/*20??/**.md",
    "fuzzysel/**.md",
]
suppress_warnings = ["toc.not_included"]  # the papers' tables are reached by links alone

extensions = ["myst_parser", "numpydoc", "sphinx.ext.autodoc", "sphinx_click", "directives"]
myst_enable_extensions = ["deflist"]
myst_heading_anchors = 3
smartquotes = False  # which would turn an option's two hyphens into a dash
default_role = "code"
autodoc_member_order = "bysource"
autodoc_default_options = {
    "exclude-members": "set_fit_request, set_score_request, set_predict_request"  # scikit-learn generates these
}
autodoc_typehints = "none"
numpydoc_show_class_members = False

html_theme = "furo"
html_title = f"fuzzysel {release}"
html_extra_path = ["index.html"]
html_show_copyright = False
html_copy_source = False
