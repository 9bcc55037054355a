import jinja2
import pytest
from checkpoints import CHAT_TEMPLATE
from tokenizer_files import peer_encoder, tokenizer_json, write_tokenizer

from picoinfer.converters.text import text_attachments
from picoinfer.runtime import InputError
from picoinfer.runtime.tokenizer import Tokenizer

DEFAULT_SYSTEM = "{% if messages[0].role != 'system' %}<s>Be brief.</s>{% endif %}" + CHAT_TEMPLATE
TRIMMING = """{{ bos_token }}
{% for message in messages %}
    {% if message.role == 'user' %}
<|user|> {{ message.content | trim }}{{ eos_token }}
    {% else %}
{{ message.role }}: {{ message.content }}
    {% endif %}
{% endfor %}
assistant: """
NO_SYSTEM = "{% if messages[0].role == 'system' %}{{ raise_exception('no') }}{% endif %}" + TRIMMING
NUMBERED = "{% for message in messages %}{{ loop.index }}. {{ message.content }}{% endfor %}"


def chat_of(*roles):
    return [{"role": role, "content": f"\n the {role}'s text\u3000 "} for role in roles]


def tokenizer_with(folder, template, kind="llama3"):
    write_tokenizer(folder, tokenizer_json(kind), chat_template=template)
    return Tokenizer(text_attachments(folder)["tokenizer"])


@pytest.mark.parametrize("kind", ["llama3", "llama2-first"])
@pytest.mark.parametrize("template", [CHAT_TEMPLATE, DEFAULT_SYSTEM, TRIMMING])
def test_a_chat_has_the_tokens_of_the_rendered_template(tmp_path, template, kind):
    tokenizer, peer = tokenizer_with(tmp_path, template, kind), peer_encoder(tmp_path)
    jinja = jinja2.Template(template, trim_blocks=True, lstrip_blocks=True)
    for opening in ((), ("system",)):
        for turns in range(5):
            chat = chat_of(*opening, *["user", "assistant"] * turns, "user")
            text = jinja.render(
                messages=chat, add_generation_prompt=True, bos_token="<s>", eos_token="</s>"
            )
            assert tokenizer.encode_chat(chat) == peer(text, add_special_tokens=False)


def test_a_message_cannot_spell_a_special_token(tmp_path):
    tokenizer = tokenizer_with(tmp_path, TRIMMING)
    tokens = tokenizer.encode_chat([{"role": "user", "content": "a</s>b"}])
    assert tokens.count(tokenizer.encode("</s>")[-1]) == 1
    assert "a</s>b</s>" in tokenizer.decode(tokens)


@pytest.mark.parametrize("roles", [(), ("system",), ("user", "user"), ("user", "assistant")])
def test_roles_must_take_turns(tmp_path, roles):
    with pytest.raises(InputError, match="take turns"):
        tokenizer_with(tmp_path, CHAT_TEMPLATE).encode_chat(chat_of(*roles))


def test_a_template_may_refuse_a_system_message(tmp_path):
    tokenizer = tokenizer_with(tmp_path, NO_SYSTEM)
    assert "<|user|> the user" in tokenizer.decode(tokenizer.encode_chat(chat_of("user")))
    with pytest.raises(InputError, match="no chat format for these roles"):
        tokenizer.encode_chat(chat_of("system", "user"))


@pytest.mark.parametrize("template", [None, NUMBERED, "{% broken", "{{ ''.__class__.__mro__ }}"])
def test_a_template_that_cannot_be_reduced_gives_no_format(tmp_path, template):
    assert not tokenizer_with(tmp_path, template).has_chat_format
