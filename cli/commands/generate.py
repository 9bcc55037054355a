"""Stream a language model's reply to a prompt."""

from __future__ import annotations

import argparse
import sys
import unicodedata
from typing import TYPE_CHECKING

from .. import arguments
from ..terminal import print_json, printable

if TYPE_CHECKING:
    from ...runtime import Reply


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_model(parser)
    parser.add_argument("prompt", metavar="PROMPT", help="the text, or - to read standard input")
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--system", metavar="TEXT", help="the chat's system message")
    form.add_argument("--raw", action="store_true", help="continue the text, with no chat format")
    parser.add_argument(
        "--max-tokens",
        type=arguments.positive_integer,
        metavar="N",
        help="(default: until the model stops or the context is full)",
    )
    parser.add_argument("--ignore-stop", action="store_true", help="go on when the model stops")
    group = parser.add_argument_group("sampling")
    for flag, kind, default, meaning in (
        ("--temperature", float, 0, "0, the default, takes the likeliest token"),
        ("--top-k", int, 0, "draw among the N likeliest tokens"),
        ("--top-p", float, 1, "draw among the likeliest tokens that have this share"),
        ("--repetition-penalty", float, 1, "above 1, tokens in the context become less likely"),
        ("--seed", int, None, "repeat the same draws (default: random)"),
    ):
        group.add_argument(flag, type=kind, default=default, metavar="N", help=meaning)
    arguments.add_cpu(parser)


def execute(options: argparse.Namespace) -> None:
    from ...runtime import TextModel

    model = TextModel(
        options.model, options.threads, kernels=options.kernels, direct_io=options.direct_io
    )
    reply = model.generate(
        _prompt(options, is_chat=model.has_chat_format and not options.raw),
        options.max_tokens,
        temperature=options.temperature,
        top_k=options.top_k,
        top_p=options.top_p,
        repetition_penalty=options.repetition_penalty,
        seed=options.seed,
        raw=options.raw,
        ignore_stop=options.ignore_stop,
    )
    for piece in reply:
        if not options.json:
            print(_without_controls(piece), end="", flush=True)
    if options.json:
        print_json(_report(reply))
        return
    print(flush=True)
    if reply.ending == "context":
        print(
            f"picoinfer: the context of {model.context:,} tokens is full. "
            "Convert with a larger --context for longer replies.",
            file=sys.stderr,
        )


def _prompt(options: argparse.Namespace, is_chat: bool) -> str | list[dict[str, str]]:
    from ...runtime import InputError
    from ...runtime.user_files import decode_text

    try:
        given = options.prompt.encode(errors="surrogateescape")
        text = decode_text(sys.stdin.buffer.read() if given == b"-" else given)
    except UnicodeError:
        raise InputError("The prompt is not UTF-8 text. Save it as such.") from None
    if is_chat:
        # `echo` and editors add line ends, which only a text to be continued means.
        text = text.strip("\n")
        if not text.strip():
            raise InputError("The prompt is empty. Give the model a message.")
    if options.system is None:
        return text
    return [{"role": "system", "content": options.system}, {"role": "user", "content": text}]


def _without_controls(text: str) -> str:
    """A model's text must not steer the terminal."""
    return "".join(
        printable(each) if unicodedata.category(each) == "Cc" and each not in "\n\t" else each
        for each in text
    )


def _report(reply: Reply) -> dict[str, object]:
    decoded = len(reply.tokens) - 1
    return {
        "text": reply.text,
        "tokens": reply.tokens,
        "prompt_tokens": reply.prompt_tokens,
        "ending": reply.ending,
        "prefill_tokens_per_s": len(reply.prompt_tokens) / reply.prefill_seconds,
        "decode_tokens_per_s": decoded / reply.decode_seconds if decoded else 0.0,
    }
