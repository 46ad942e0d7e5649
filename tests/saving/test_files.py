"""The file: format 1 stays readable, a bad file is refused, and a failure loses nothing."""

import json
import os
import pickle
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import glmpy
from glmpy import GlmpyError, lm, load_model, save_model, versions
from glmpy.saving.records import FITS, SERIES
from tests.oracle.compare import mixed
from tests.saving.models import predictions, texts

FORMAT_1 = Path(__file__).with_name("format_1")  # written once, and never again: users hold files like these
RECORDED = json.loads((FORMAT_1 / "recorded.json").read_text(encoding="utf-8"))
SOUND = (FORMAT_1 / "poisson.glmpy").read_bytes()
EXTRAS = ["matplotlib", "dask", "distributed", "sklearn", "polars", "rdata", "pyreadstat", "python_calamine"]


def document(name):
    return json.loads(zipfile.ZipFile(FORMAT_1 / f"{name}.glmpy").read("model.json"))


def rewritten(path, content, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "w", compression) as archive:
        archive.writestr("model.json", content if isinstance(content, str) else json.dumps(content))
    return path


@pytest.mark.parametrize("name", RECORDED)
def test_format_1_opens_with_its_predictions_and_text(name):
    model = load_model(FORMAT_1 / f"{name}.glmpy")
    assert_allclose(predictions(model, mixed()[:3]), RECORDED[name]["predictions"], rtol=1e-11, atol=1e-13)
    assert texts(model) == RECORDED[name]["texts"]


def test_every_kind_of_model_has_such_a_file():
    assert {document(name)["model"]["type"] for name in RECORDED} == {*FITS, *SERIES}


def test_a_fresh_process_with_no_extras_loads_them_all():
    code = f"""
import pathlib, sys
sys.modules.update(dict.fromkeys({EXTRAS}))
import glmpy
models = {{path.stem: glmpy.load_model(path) for path in pathlib.Path(sys.argv[1]).glob("*.glmpy")}}
print(len([repr(model) for model in models.values()]))
print(glmpy.predict(models["poisson"], {{"x": 1, "h": sys.argv[2], "z": 0}}).item())
"""
    level = mixed()["h"].iloc[0]
    done = subprocess.run([sys.executable, "-c", code, FORMAT_1, level], capture_output=True, text=True, check=True)
    expected = load_model(FORMAT_1 / "poisson.glmpy").predict({"x": 1, "h": level, "z": 0}).item()
    assert done.stdout.split() == [str(len(RECORDED)), repr(expected)]


@given(st.integers(0, len(SOUND) - 1))
def test_a_cut_file_is_refused(tmp_path_factory, length):
    path = tmp_path_factory.getbasetemp() / "cut.glmpy"
    path.write_bytes(SOUND[:length])
    with pytest.raises(GlmpyError, match="cut short"):
        load_model(path)


def test_a_changed_byte_is_refused(tmp_path):
    (tmp_path / "m").write_bytes(SOUND.replace(b'"iterations": ', b'"iterations":1'))
    with pytest.raises(GlmpyError, match="damaged"):
        load_model(tmp_path / "m")


def test_foreign_files_are_refused(tmp_path):
    (tmp_path / "pickle").write_bytes(pickle.dumps(lm("y ~ x", mixed())))
    zipfile.ZipFile(tmp_path / "empty", "w").close()
    for path in (tmp_path / "pickle", tmp_path / "empty", rewritten(tmp_path / "other", [1])):
        with pytest.raises(GlmpyError, match="not a model that save_model wrote"):
            load_model(path)
    for path in (tmp_path, tmp_path / "absent"):
        with pytest.raises(GlmpyError, match="There is no file"):
            load_model(path)


def test_a_newer_format_is_refused(tmp_path):
    with pytest.raises(GlmpyError, match=r"newer format 2.*Upgrade"):
        load_model(rewritten(tmp_path / "m", document("lm") | {"version": 2}))


@pytest.mark.parametrize(
    "change",
    [
        lambda model: model["estimates"]["values"].update(shape=[10**12]),
        lambda model: model["estimates"]["values"].update(shape=[10**12, 0], values=[]),
        lambda model: model["estimates"]["values"].update(dtype="object"),
        lambda model: model["estimates"]["parameters"].update(width=10**12),
        lambda model: model["estimates"]["parameters"].update(predictors=10**12),
        lambda model: model.update(family={"type": "ufunc", "name": "load"}),
        lambda model: model.update(type="os.system"),
        lambda model: model.pop("deviance"),
    ],
)
def test_absurd_contents_are_refused(tmp_path, change):
    changed = document("lm")
    change(changed["model"])
    with pytest.raises(GlmpyError, match="damaged"):
        load_model(rewritten(tmp_path / "m", changed))


def test_absurd_sizes_are_refused(tmp_path):
    with pytest.raises(GlmpyError, match="too large"):
        load_model(rewritten(tmp_path / "m", " " * 10**7, zipfile.ZIP_DEFLATED))
    with pytest.raises(GlmpyError, match="damaged"):
        load_model(rewritten(tmp_path / "m", "[" * 10**5))


def test_a_failure_leaves_the_old_file_whole(tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    (tmp_path / "m").write_bytes(SOUND)
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(GlmpyError, match="No space left"):
        save_model(lm("y ~ x", mixed()), tmp_path / "m")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [SOUND]


def test_saving_again_keeps_a_private_file_private(tmp_path):
    (tmp_path / "m").touch(0o600)
    save_model(lm("y ~ x", mixed()), tmp_path / "m")
    assert (tmp_path / "m").stat().st_mode & 0o777 == 0o600


def test_only_a_model_is_saved(tmp_path):
    with pytest.raises(GlmpyError, match="takes a fitted model"):
        save_model(mixed(), tmp_path / "m")


@pytest.mark.parametrize("fit", [lm, glmpy.glmnet, glmpy.regsubsets])
@pytest.mark.parametrize("other", ["glmpy 0.1.9 on Python 3.11", f"glmpy {glmpy.__version__} on Python 3.99"])
def test_a_pickle_of_other_versions_is_refused_before_its_code_is_read(fit, other, monkeypatch):
    model = fit("y ~ twice(x) + z", mixed(), env={"twice": lambda x: 2 * x})
    with monkeypatch.context() as patch:
        patch.setattr(versions, "running", lambda: other)
        patch.setattr("cloudpickle.dumps", lambda function: b"what another Python would not understand")
        written = pickle.dumps(model)
    with pytest.raises(GlmpyError, match=f"written by {other}"):
        pickle.loads(written)


def test_a_pickle_of_the_first_version_is_refused():
    with pytest.raises(GlmpyError, match=r"written by glmpy 0\.1\.0"):
        pickle.loads(b"\x80\x04\x8c\x0cglmpy.models\x8c\x05Model\x93)\x81.")
