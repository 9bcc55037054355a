import os
from pathlib import Path

from command_line import error_of, json_of, output_of


def test_the_demo_names_each_picture_and_leaves_nothing_behind():
    report = json_of("demo")
    assert len(report["pictures"]) == 4
    for guess in report["pictures"]:
        assert guess["picture"] == f"{guess['label']}.png"
        assert guess["same_in_least_ram"]
    assert report["least_ram_bytes"] < report["ram_bytes"]
    assert os.listdir() == []


def test_the_suggested_commands_work(monkeypatch):
    lines = output_of("demo", "--keep", "kept").splitlines()
    monkeypatch.chdir("kept")
    commands = [line.split()[1:] for line in lines if line.startswith("  picoinfer ")]
    assert "dress" in output_of(*commands[0])
    assert "Wrote report.html" in output_of(*commands[1])


def test_a_folder_in_use_is_left_alone():
    Path("labels.txt").write_text("mine")
    assert "exists already" in error_of("demo", "--keep", ".")
    assert Path("labels.txt").read_text() == "mine"
