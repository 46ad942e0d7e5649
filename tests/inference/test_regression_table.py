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
    rows = tables["markdown"].split("\n\n")[0].splitlines()
    assert len({len(re.findall(r"(?<!\\)\|", line)) for line in rows}) == 1
    assert r"h\textless{}b\textgreater{}50\% \& up\_\textbar{} \$x\textasciicircum{}\{\$" in tables["latex"]
    shown = nasty, summary(nasty), nasty.coeftest(), tables["text"]
    for html in (tables["html"], *(thing._repr_html_() for thing in shown)):
        assert "b" not in Page(html).tags
        assert NASTY in Page(html).text


def test_a_table_of_odds_ratios_has_their_intervals(d):
    fit = glmpy.glm("b ~ x + g", d, "binomial")
    table = glmpy.regression_table(fit, exponentiate=True, keep="x", indicate={"Region effects": "g"}, vcov="HC0")
    row = glmpy.tidy(fit, conf_int=True, exponentiate=True, vcov="HC0").iloc[1]
    assert f"[{row.conf_low:.3f}, {row.conf_high:.3f}]" in table
    assert re.search(r"Region effects +Yes", table)
    assert "geast" not in table


def test_stars_follow_the_thresholds_and_numbers_are_plain(d):
    fit = glmpy.lm("y ~ x", d.assign(x=d.x * 1e6))
    p = glmpy.tidy(fit)["p_value"].iloc[1]
    table = glmpy.regression_table(fit, keep="x", stars=[3 * p, 2 * p, p / 2], format="html")
    assert re.search(r"0\.00000\d+<sup>\*\*</sup>", table)
