"""Sphinx's settings. Its source folder is the root, to take in the README."""

import acme_synthdyna

project, release = 'acme_synthdyna', acme_synthdyna.__version__
extensions = ['myst_parser', 'sphinx.ext.autodoc', 'sphinx.ext.napoleon']
root_doc = 'docs/index'
include_patterns = ['README.md', 'CHANGELOG.md', 'docs/**']
exclude_patterns = ['.*', 'results', 'bazel-*']
html_theme, html_show_copyright = 'furo', False

myst_enable_extensions = ['dollarmath']
myst_heading_anchors = 3

default_role = 'code'
add_module_names = False
autoclass_content = 'both'
autodoc_default_options = {'members': True}
autodoc_inherit_docstrings = False
autodoc_mock_imports = ['acme.agents.jax', 'reverb']  # They need Python 3.10.
autodoc_member_order = 'bysource'
autodoc_preserve_defaults = True
napoleon_use_ivar = True
