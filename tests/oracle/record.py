"""Record R's answer to every case: python -m tests.oracle.record [path/to/Rscript]."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.oracle.cases import CASES

HERE = Path(__file__).parent
ENV = {**os.environ, "LANG": "en_US.UTF-8", "LC_ALL": "en_US.UTF-8"}


def ask_r(snippets, rscript="Rscript"):
    with tempfile.TemporaryDirectory() as folder:
        questions, answers = Path(folder, "in.json"), Path(folder, "out.json")
        questions.write_text(json.dumps([{"r": snippet} for snippet in snippets]))
        command = [rscript, HERE / "record.R", questions, answers]
        subprocess.run(command, check=True, cwd=HERE.parents[1], env=ENV)
        return [{k: v for k, v in a.items() if v is not None} for a in json.loads(answers.read_text("utf-8"))]


if __name__ == "__main__":
    snippets = list(dict.fromkeys(case.r for case in CASES))
    lines = []
    for snippet, answer in zip(snippets, ask_r(snippets, *sys.argv[1:])):
        if "error" in answer:
            sys.exit(f"R refused {snippet}: {answer['error']}")
        if "values" in answer:
            answer["values"] = " ".join(answer["values"])
        lines.append(json.dumps({"r": snippet, **answer}, ensure_ascii=False) + "\n")
    (HERE / "answers.jsonl").write_text("".join(lines), "utf-8")
    for script in (HERE.parents[1] / "examples").glob("*.R"):
        output = subprocess.check_output([*(sys.argv[1:] or ["Rscript"]), script], cwd=HERE.parents[1], env=ENV)
        (HERE / f"{script.stem}.txt").write_bytes(output)
