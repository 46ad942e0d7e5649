"""What a family takes for a response."""

import math
from dataclasses import dataclass

from glmpy.design.response import Outcome, Response, ResponseRule, first_wrong
from glmpy.design.variables import Variable
from glmpy.engine.rows import Block
from glmpy.errors import GlmpyError, listing
from glmpy.families.family import Family
from glmpy.formula.labels import read_number


@dataclass(frozen=True)
class FamilyResponse(ResponseRule):
    """Numbers in the family's support; for the binomial also two classes, or successes beside failures."""

    family: Family

    def check(self, variable: Variable) -> None:
        name, levels = variable.label, variable.levels
        if variable.is_labelled and not self.family.takes_classes:
            words = [level for level in levels if math.isnan(read_number(level))] or levels
            advice = 'For two classes, use glm() with family="binomial".'
            if len(levels) != 2:
                advice = "Make it numeric or, for classes, use multinom()."
            raise GlmpyError(f"The response {name} is text or a factor, with values such as {listing(words)}. {advice}")
        if variable.is_labelled and len(levels) != 2:
            raise GlmpyError(
                f"A binomial response needs two classes, but {name} has {len(levels)} in the fitted rows: "
                f'{listing(levels)}. Use multinom(), or choose the success, as in I({name} == "{levels[-1]}").'
            )
        if len(variable.names) > 1 + self.family.takes_classes:
            raise GlmpyError(
                f"The response {name} has {len(variable.names)} columns. Fit one response at a time; "
                'cbind(successes, failures) needs family="binomial", and counts of more classes need multinom().'
            )

    def encode(self, response: Response) -> Outcome:
        if len(response.variable.names) == 2:
            shares, weights, totals = response.as_shares("Use cbind(successes, failures).")
            return Outcome(shares[0], weights, totals)
        y = response.columns()[0]
        name = response.variable.label
        support = self.family.support
        wrong = first_wrong(response.frame, y, support.is_outside, response.weights)
        if wrong:
            advice = support.advice.format(name=name)
            raise GlmpyError(f"The response {name} {support.rule} for {self.family.name}, but is {wrong}. {advice}")
        return Outcome(y, response.weights)

    def finish(self, block: Block) -> Block:
        return block._replace(loss_constant=self.family.variance.loss_constant(block.y))
