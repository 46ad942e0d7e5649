"""R's number and table formats, and Markdown, LaTeX and HTML."""
