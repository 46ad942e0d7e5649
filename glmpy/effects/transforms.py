"""The scale that marginal means are averaged on, and the way back from it to the response."""

import math
from typing import NamedTuple

import numpy as np

from glmpy.arrays import Floats
from glmpy.errors import GlmpyError
from glmpy.families.links import LINKS, Link
from glmpy.fit.contract import Fit
from glmpy.formula.syntax import Node

_LOG_BASES = {"log": math.e, "np.log": math.e, "log2": 2, "np.log2": 2, "log10": 10, "np.log10": 10}


class Transform(NamedTuple):
    """The response is ``link.inverse(factor * value) - shift``."""

    name: str
    link: Link | None  # None if the way back is not known
    factor: float = 1.0
    shift: float = 0.0

    def known_link(self) -> Link:
        """The link, or a refusal."""
        if self.link is None:
            raise GlmpyError(f'There is no way back from the {self.name} scale. Leave out type="response".')
        return self.link

    def inverse(self, values: Floats) -> Floats:
        """Values on the scale of the response."""
        link = self.known_link()
        return link.inverse(link.within_domain(self.factor * values)) - self.shift

    def slope(self, values: Floats) -> Floats:
        """The size of that function's derivative."""
        return self.factor * np.abs(self.known_link().slope(self.factor * values, self.inverse(values) + self.shift))

    @property
    def ratio_name(self) -> str | None:
        """What a difference on this scale is on the way back, if it is a ratio."""
        names = {"log": "ratio", "logit": "odds.ratio"}
        return None if self.link is None or self.shift else names.get(self.link.name)

    def of_differences(self) -> "Transform":
        """The way back to that ratio."""
        return Transform("log odds ratio" if self.name == "logit" else self.name, LINKS["log"], self.factor)


def _of_response(node: Node) -> Transform | None:
    """The transformation that a formula applies to its response."""
    if node.kind != "call" or not node.args or node.calls("I", "cbind", "Q", "as.numeric"):
        return None
    inner = node.args[0]
    is_alone = len(node.args) == 1
    if is_alone and node.calls(*_LOG_BASES):
        factor = math.log(_LOG_BASES[node.name])
        name = node.name.removeprefix("np.")
        if inner.operators == ("+",) and inner.args[1].kind == "number":
            return Transform(f"{name}(mu + {inner.args[1].text})", LINKS["log"], factor, inner.args[1].number)
        return Transform(name, LINKS["log"], factor)
    if node.calls("log1p", "np.log1p"):
        return Transform("log1p", LINKS["log"], shift=1.0)
    return Transform("sqrt", LINKS["sqrt"]) if node.calls("sqrt", "np.sqrt") else Transform(node.name, None)


def transform_of(fit: Fit) -> Transform | None:
    """That of a fit with one linear predictor: its link, or else its response's. None if there is neither."""
    link = fit.scale("response").link
    response = fit.schema.terms.response
    own = None if response is None or fit.encoding.response.levels else _of_response(response)
    if link.name == "identity":
        return own
    if own is None or own.link is None:
        return Transform(link.name, link)
    return Transform(f"{link.name}[{own.name}]", None)
