"""An exported folder is written whole or not at all, and never over a user's work."""

from pathlib import Path

import pytest

from picoinfer.platforms.errors import FirmwareError
from picoinfer.platforms.export.folder import MANIFEST, keep_files, publish

FIRST = {Path("a.c"): "one", Path("old/deep/b.c"): "two"}
SECOND = {Path("a.c"): "three", Path("new/c.c"): b"four"}


def listing(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


def test_a_new_export_replaces_the_old_and_keeps_what_the_user_added(tmp_path):
    publish(tmp_path, FIRST)
    (tmp_path / "notes.txt").write_text("mine")
    publish(tmp_path, SECOND)
    files = listing(tmp_path)
    del files[str(MANIFEST)]
    assert files == {"a.c": "three", "new/c.c": "four", "notes.txt": "mine"}
    assert not (tmp_path / "old").exists()


@pytest.mark.parametrize(
    ("exported", "path", "text", "message"),
    [
        (False, "thesis.txt", "mine", "no earlier export"),
        (False, MANIFEST, '{"../outside": "0"}', "no earlier export"),
        (True, MANIFEST, "[1", "no earlier export"),
        (True, "a.c", "mine", "a.c was edited"),
        (True, "new/c.c", "mine", "c.c exists"),
        (True, "new", "mine", "cannot be written"),
    ],
)
def test_a_users_work_is_never_lost(tmp_path, exported, path, text, message):
    if exported:
        publish(tmp_path, FIRST)
    (tmp_path / path).parent.mkdir(exist_ok=True)
    (tmp_path / path).write_text(text)
    before = listing(tmp_path)
    with pytest.raises(FirmwareError, match=message):
        publish(tmp_path, SECOND)
    assert listing(tmp_path) == before


def test_kept_firmware_may_go_among_other_files_but_not_over_them(tmp_path):
    for name in ("built/firmware.elf", "mine/model.pinf", "taken/firmware.elf"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(name)
    for _ in range(2):
        keep_files(tmp_path / "built", tmp_path / "mine")
    assert {"model.pinf", "firmware.elf"} < listing(tmp_path / "mine").keys()
    with pytest.raises(FirmwareError, match="would be lost"):
        keep_files(tmp_path / "built", tmp_path / "taken")


def test_a_file_is_not_taken_for_a_folder(tmp_path):
    (tmp_path / "out").write_text("mine")
    for folder in ("out", "out/below"):
        with pytest.raises(FirmwareError, match=r"no folder|cannot be written"):
            publish(tmp_path / folder, FIRST)
    assert listing(tmp_path) == {"out": "mine"}


@pytest.mark.parametrize(("method", "calls"), [("write_bytes", 3), ("replace", 6)])
def test_a_failure_at_any_step_leaves_the_earlier_export(tmp_path, monkeypatch, method, calls):
    publish(tmp_path, FIRST)
    before, original = listing(tmp_path), getattr(Path, method)
    for failing in range(calls):
        countdown = iter(range(failing, -99, -1))

        def flaky(*arguments, countdown=countdown):
            if next(countdown) == 0:
                raise OSError(28, "No space left on device")
            return original(*arguments)

        monkeypatch.setattr(Path, method, flaky)
        with pytest.raises(FirmwareError, match="No space left"):
            publish(tmp_path, SECOND)
        assert listing(tmp_path) == before
