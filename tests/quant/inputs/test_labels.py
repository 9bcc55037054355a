import pytest

from picoinfer.quant.inputs import DataError, read_labels

CLEAN = "cat\ncafé au lait\n747 jet\n"


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode(),
        CLEAN.strip().encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        ("\n" + CLEAN.replace("\n", " \n\t\n")).encode(),
        "0  cat\n1: café au lait\n2,747 jet".encode(),
        '["cat", "café au lait", "747 jet"]'.encode(),
        '{"1": ["n2", "café au lait"], "0": ["n1", "cat"], "2": ["n3", "747 jet"]}'.encode(),
        ("background\n" + CLEAN).encode(),
    ],
)
def test_labels_as_people_save_them_read_as_the_clean_file(tmp_path, content):
    (tmp_path / "labels").write_bytes(content)
    assert read_labels(tmp_path / "labels", 3) == ("cat", "café au lait", "747 jet")


def test_imagenet_labels_gain_the_background_class_that_the_model_has(tmp_path):
    (tmp_path / "labels").write_text("\n".join(f"thing{index}" for index in range(1000)))
    assert read_labels(tmp_path / "labels", 1001)[:2] == ("background", "thing0")


def test_a_wrong_count_is_refused(tmp_path):
    (tmp_path / "labels").write_text(CLEAN, "utf-8")
    with pytest.raises(DataError, match="has 3 labels, but the model has 2 classes"):
        read_labels(tmp_path / "labels", 2)
