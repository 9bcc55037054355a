import io
import re

import pytest
from checkpoints import write_checkpoint
from command_line import error_of, invoke, json_of, output_of

from picoinfer.runtime import TextModel


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    folder = write_checkpoint(tmp_path_factory.mktemp("llama"))
    output_of("convert", folder, "-o", folder / "m.pinf", "--quantize", "int4", "--context", 128)
    return folder / "m.pinf"


def test_the_report_has_the_reply_and_its_speed(path):
    report = json_of("generate", path, "Hello", "--max-tokens", 9, "--temperature", 1, "--seed", 4)
    reply = TextModel(path).generate("Hello", 9, temperature=1, seed=4)
    assert (report["text"], report["tokens"]) == ("".join(reply), reply.tokens)
    assert report["prefill_tokens_per_s"] > 0 < report["decode_tokens_per_s"]


def test_the_prompt_takes_a_system_message_or_comes_raw_from_standard_input(path, monkeypatch):
    def prompt_of(*arguments):
        report = json_of("generate", path, *arguments, "--max-tokens", 1)
        return TextModel(path).decode(report["prompt_tokens"])

    assert prompt_of("Hi", "--system", "Rhyme").startswith("<|im_start|>system\nRhyme<|im_end|>")
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"\xef\xbb\xbfa\r\nb")))
    assert prompt_of("-", "--raw") == "a\nb"


def test_streamed_text_has_no_control_codes_and_a_full_context_is_reported(path):
    outcome = invoke("generate", path, "Hello", "--temperature", 9, "--seed", 0, "--ignore-stop")
    assert (outcome.status, "context of 128 tokens is full" in outcome.stderr) == (0, True)
    assert "\\x" in outcome.stdout
    assert not re.search("[\x00-\x08\x0b-\x1f]", outcome.stdout)


def test_a_prompt_past_the_context_is_refused(path):
    assert "larger --context" in error_of("generate", path, "x" * 200)
