import re
from html.parser import HTMLParser

import glmpy
from glmpy import summary
from tests.conftest import NASTY


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def test_text_stays_text_in_tables(nasty):
    tables = {
        kind: glmpy.regression_table({NASTY: nasty}, format=kind) for kind in ("text", "html", "markdown", "latex")
    }
    assert tables["text"].count(NASTY) == 2
    assert r"h&lt;b&gt;50% &amp; up\_\| \$x^{\$" in tables["markdown"]
    assert len({len(re.findall(r"(?<!\\)\|", line)) for line in tables["markdown"].splitlines()}) == 1
    assert r"h\textless{}b\textgreater{}50\% \& up\_\textbar{} \$x\textasciicircum{}\{\$" in tables["latex"]
    shown = nasty, summary(nasty), nasty.coeftest(), tables["text"]
    for html in (tables["html"], *(thing._repr_html_() for thing in shown)):
        assert "b" not in Page(html).tags
        assert NASTY in Page(html).text
