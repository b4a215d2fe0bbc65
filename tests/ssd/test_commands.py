import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from vision.cli import main
from vision.ssd import fitting


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


def answer(*arguments):
    result = run(*arguments, "--json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


@pytest.fixture
def data(tmp_path):
    (tmp_path / "data").mkdir()
    for number in range(4):
        rows = "0 0.5 0.5 0.2 0.2\n1 0.2 0.2 0.03 0.12\n1 0.2 0.2 0 0"
        (tmp_path / "data" / f"{number}.txt").write_text(rows)
    return tmp_path / "data"


def test_default_boxes():
    found = answer("default-boxes")
    assert (found["input_size"], found["boxes"][880]) == ([300, 300], [229, 29, 259, 59])
    assert "24,564 boxes" in run("default-boxes", "--config", "ssd512").output
    assert "neither a file nor one of" in run("default-boxes", "--config", "ssd3000").stderr


def test_labels(data):
    found = answer("labels", data)
    first = found["images"][0]
    assert (first["name"], first["width"], first["height"]) == ("0", None, None)
    assert first["objects"][0] == {"label": "0", "box": [0.4, 0.4, 0.6, 0.6], "ignore": False}
    assert found["problems"][0] == {"file": "0.txt", "row": 3, "reason": "the box has no area"}
    assert "Dropped 3.txt, row 3" in run("labels", data).stdout


def test_a_fit_goes_back_in_as_a_configuration(data, tmp_path, monkeypatch):
    monkeypatch.setattr(fitting, "_ROUNDS", 3)
    before = answer("audit", data)
    assert [before[key] for key in ("objects", "matched", "forced", "unmatched")] == [8, 4, 4, 0]
    assert "too small" in run("audit", data, "--larger").stdout
    assert run("fit-boxes", data, "--out", tmp_path / "boxes.json").exit_code == 0
    assert answer("audit", data, "--config", tmp_path / "boxes.json")["matched"] == 8


def test_a_fit_never_overwrites_labels(data):
    result = run("fit-boxes", data, "--out", data / "0.txt")
    assert (result.exit_code, (data / "0.txt").read_text()[0]) == (1, "0")


def test_training_needs_pictures(data, tmp_path):
    assert "no picture was found" in run("train", "ssd", data, "--out", tmp_path / "model").stderr
    assert not (tmp_path / "model").exists()


def test_an_audit_does_not_load_torch(data):
    script = (
        "import sys; from vision.cli import main;"
        "main(['audit', sys.argv[1]], standalone_mode=False);"
        "sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script, data], capture_output=True).returncode == 0
