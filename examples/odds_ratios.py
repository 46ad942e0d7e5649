"""From a file to a table of odds ratios and its forest plot, for a case-control study of infertility."""

import tempfile
from pathlib import Path

from pictures import save

from glmpy import dataset, glm, plot_coef, read_data, regression_table

with tempfile.TemporaryDirectory() as folder:
    file = Path(folder, "study.csv")
    dataset("infert").to_csv(file, index=False)  # stands in for your own file
    study = read_data(file)

abortions = "factor(spontaneous) + factor(induced)"
fits = {
    "Crude": glm(f"case ~ {abortions}", study, "binomial"),
    "Adjusted": glm(f"case ~ {abortions} + age + parity + education", study, "binomial"),
}
names = {"factor(spontaneous)": "Spontaneous abortions", "factor(induced)": "Induced abortions"}

table = regression_table(
    fits,
    exponentiate=True,
    digits=2,
    vcov="~ stratum",  # each case was matched with its controls
    keep=list(names),
    rename=names,
    indicate={"Age, parity and education": ["age", "parity", "education"]},
)
print(table)
save(plot_coef(fits, exponentiate=True, vcov="~ stratum", terms=list(names), rename=names), "odds_ratios")
