import json

import pytest

from glmpy import dataset, glm, poisson, summary
from glmpy.cli import main


def test_the_command_prints_the_summary(capsys):
    assert main(["am ~ wt + hp", "mtcars", "--family", "binomial"]) == 0
    data = dataset("mtcars")
    assert capsys.readouterr().out == f"{summary(glm('am ~ wt + hp', data, 'binomial'))}\n"


def test_the_command_has_other_formats(capsys, tmp_path, cars):
    cars.to_csv(path := tmp_path / "cars.csv", sep=";", decimal=",")
    args = ["carb ~ wt + I(2 * wt)", str(path), "--family=poisson", "--link=sqrt", "--weights=gear", "--subset=cyl > 4"]
    want = glm("carb ~ wt", cars, poisson("sqrt"), weights="gear", subset="cyl > 4").coef["wt"]
    outputs = {}
    for format in ("json", "csv", "markdown"):
        assert main([*args, "--format", format]) == 0
        outputs[format] = capsys.readouterr().out
    assert [row["estimate"] for row in json.loads(outputs["json"])["coefficients"][1:]] == [pytest.approx(want), None]
    assert float(outputs["csv"].splitlines()[2].split(",")[1]) == pytest.approx(want)
    assert r"I(2 \* wt)" in outputs["markdown"]


@pytest.mark.parametrize(
    "args",
    [
        [],
        ["mpg ~ Wt", "mtcars"],
        ["mpg ~ log(wt", "mtcars"],
        ["y ~ x", "absent.csv"],
        ["y ~ x", "."],
        ["mpg ~ args", "mtcars"],
        ["mpg ~ wt", "mtcars", "--format=pdf"],
    ],
)
def test_a_mistake_gives_one_line(capsys, args):
    assert main(args) == 2
    out, err = capsys.readouterr()
    assert (out, err.count("\n"), err.startswith("glmpy: error: ")) == ("", 1, True)


@pytest.mark.parametrize(
    ("options", "first_words"),
    [
        ([], "Linear mixed model fit by REML"),
        (["--ml"], "Linear mixed model fit by max"),
        (["--family=poisson"], "Gen"),
    ],
)
def test_a_formula_with_random_terms(options, first_words, capsys):
    assert main(["breaks ~ wool + (1 | tension)", "warpbreaks", *options]) == 0
    assert capsys.readouterr().out.startswith(first_words)
    assert main(["breaks ~ wool + (1 | tension)", "warpbreaks", *options, "--format=json"]) == 0
    assert json.loads(capsys.readouterr().out)["coefficients"][2]["term"] == "sd__(Intercept)"
