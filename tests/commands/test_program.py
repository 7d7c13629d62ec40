import re
import shlex
import subprocess
import sys
from pathlib import Path

import click
import pytest

import carotid_tf
from carotid_tf.cli.main import main

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
PROGRAM = Path(sys.executable).with_name("carotid-tf")


def leaves(group, words=()):
    for name, command in group.commands.items():
        yield from leaves(command, (*words, name)) if isinstance(command, click.Group) else [(*words, name)]


@pytest.mark.parametrize("words", list(leaves(main)), ids=" ".join)
def test_each_command_has_help_and_a_documented_function(invoke, words):
    assert "Usage:" in invoke(*words, "--help").stdout
    [name] = [name for name in carotid_tf.__all__ if name in ("_".join(words), f"{words[0]}_masks")]
    assert getattr(carotid_tf, name).__doc__


def test_help_and_input_errors_load_no_tensorflow(tmp_path):
    script = """
import sys
from click.testing import CliRunner
from carotid_tf.cli.main import main
calls = ["--help", "segment a.nii -o o", "selftrain a.csv -o o", "export a -o o", "segment a --model m -o o"]
calls += ["wall train a.csv -o o", "pvs pretrain a.csv -o o", "segment a --model m --server s -o o"]
print([CliRunner().invoke(main, call, catch_exceptions=False).exit_code for call in calls])
print({"tensorflow", "keras"} & set(sys.modules))
"""
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert output.splitlines() == ["[0, 1, 1, 1, 1, 1, 1, 2]", "set()"]


def test_segment_on_one_thread_prints_only_its_result(plain_phantom, tmp_path):
    from carotid_tf.imaging.write import write_volume

    write_volume(plain_phantom.scan, tmp_path / "T1.nii")
    command = [PROGRAM, "segment", "T1.nii", "-o", "out", "--threads", "1"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert (result.stdout, result.stderr) == ("out/T1_dseg.nii.gz\n", "")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
def test_too_little_address_space_for_tensorflow_gets_a_plain_message(tmp_path):
    command = ["sh", "-c", 'ulimit -v 2000000 && "$0" export -o out', PROGRAM]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 1 and "there is not enough memory" in result.stderr


def test_the_demo_learns_from_boxes(invoke, tmp_path):
    result = invoke("demo", "-o", tmp_path)
    assert float(re.search(r"Dice on unseen phantoms: (\S+)", result.stdout)[1]) > 0.7
    assert (tmp_path / "overlay.png").exists() and (tmp_path / "saved_model/1/saved_model.pb").exists()


def commands_in(page):
    blocks = re.findall(r"```sh\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
    return re.findall(r"^carotid-tf (.*)", "".join(blocks), re.MULTILINE)


def test_the_commands_in_the_docs_are_found():
    assert sum(len(commands_in(page)) for page in PAGES) > 15


@pytest.mark.parametrize("page", list(filter(commands_in, PAGES)), ids=lambda page: page.name)
def test_the_commands_in_the_docs_run_or_if_marked_parse(page, invoke, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for line in commands_in(page):
        command, words = main, shlex.split(line, comments=True)
        # tests/serving exports the bundled model, which is too slow to do twice.
        if not line.endswith(("# needs data", "# needs a server")) and words[0] != "export":
            result = invoke(*words)
            assert result.exit_code == 0, f"{line}: {result.output}"
        while isinstance(command, click.Group):
            command = command.commands[words.pop(0)]
        command.make_context(line, words)
