"""Reducing a Jinja chat template to the text between messages, so that C needs no Jinja."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NoReturn

from jinja2.sandbox import ImmutableSandboxedEnvironment

from ...runtime.schema.text import ChatJoint
from ...runtime.tokenizer import ROLES
from .settings import TextSettings

_JOINTS = {
    ("start", "system"): ChatJoint.START_SYSTEM,
    ("start", "user"): ChatJoint.START_USER,
    ("system", "user"): ChatJoint.SYSTEM_USER,
    ("user", "assistant"): ChatJoint.USER_ASSISTANT,
    ("assistant", "user"): ChatJoint.ASSISTANT_USER,
    ("user", "reply"): ChatJoint.USER_REPLY,
}
_TURNS = ("user", "assistant", "user", "assistant", "user")
# A message that no template holds. Its outer spaces show whether the template trims it.
_PROBE = "\u2003\ue000{}\ue001\u2003"
_RENDERED_PROBE = re.compile("(\u2003?)\ue000(\\d+)\ue001\u2003?")


@dataclass(frozen=True)
class ChatFormat:
    joints: dict[ChatJoint, str]
    trimmed_roles: int


def chat_format(settings: TextSettings) -> ChatFormat | None:
    """`None` without a template, or if what it writes depends on more than adjacent roles."""
    plain = [_TURNS[:1], _TURNS]
    instructed = [("system", *roles) for roles in plain]
    return _observe(settings, plain + instructed) or _observe(settings, plain)


def _observe(settings: TextSettings, chats: Sequence[Sequence[str]]) -> ChatFormat | None:
    joints: dict[ChatJoint, str] = {}
    trimmed = 0
    for roles in chats:
        parts = _RENDERED_PROBE.split(_render(settings, roles))
        between, spaces, numbers = parts[::3], parts[1::3], parts[2::3]
        if numbers != [str(index) for index in range(len(roles))]:
            return None
        for pair, text in zip(pairwise(["start", *roles, "reply"]), between, strict=True):
            if joints.setdefault(_JOINTS[pair], text) != text:
                return None
        for role, space in zip(roles, spaces, strict=True):
            trimmed |= (not space) << ROLES.index(role)
    return ChatFormat(joints, trimmed)


def _render(settings: TextSettings, roles: Sequence[str]) -> str:
    """Gives nothing if the template refuses these roles."""
    jinja = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
    )
    messages = [{"role": role, "content": _PROBE.format(at)} for at, role in enumerate(roles)]
    # These tags only mark the replies for training.
    source = re.sub(r"(\{%-?\s*(?:end)?)generation\b", r"\1with", settings.chat_template or "")
    try:
        return jinja.from_string(source).render(
            settings.named_tokens,
            messages=messages,
            add_generation_prompt=True,
            raise_exception=_refuse,
        )
    except Exception:  # A template is a program, and may raise anything.
        return ""


def _refuse(message: str) -> NoReturn:
    raise ValueError(message)
