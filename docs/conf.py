project = "simplexcvx"
author = "The simplexcvx developers"
html_theme = "furo"
html_title = project
html_show_copyright = False
extensions = ["myst_parser"]
exclude_patterns = ["_build"]
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
# Small enough for 105 columns of code or output.
html_theme_options = {"light_css_variables": {"code-font-size": "67%"}}
