from collections import Counter

import numpy as np
import pytest
from checkpoints import write_checkpoint
from command_line import DEMO_MODEL
from language_reference import reference_logits
from scipy.special import softmax
from scipy.stats import chisquare
from tokenizer_files import peer_encoder
from tokenizers import Tokenizer

from picoinfer.converters import convert
from picoinfer.runtime import InputError, ModelFileError, RunError, TextModel

CONTEXT = 96
STOP = 2
PROMPT = [40, 41, 300, 7, 99]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_checkpoint(tmp_path_factory.mktemp("llama"), tie_word_embeddings=False)


@pytest.fixture(scope="module")
def path(folder):
    convert(folder, context=CONTEXT).save(folder / "model.pinf")
    return folder / "model.pinf"


@pytest.fixture
def model(path):
    return TextModel(path)


def finished(reply):
    assert "".join(reply) == reply.text
    return reply


@pytest.mark.parametrize("length", [1, 2, 33, 65, 80])
def test_each_greedy_token_is_the_references_likeliest(model, folder, length):
    prompt = np.random.default_rng(length).integers(3, 320, length).tolist()
    reply = finished(model.generate(prompt, 10, ignore_stop=True))
    expected = reference_logits(folder, prompt + reply.tokens)[length - 1 : -1].argmax(axis=1)
    assert (reply.tokens, reply.ending) == (expected.tolist(), "max_tokens")


def test_a_text_is_the_users_message_unless_it_is_raw(model, folder):
    peer = peer_encoder(folder)
    chat = "<|im_start|>user\nHello<|im_end|>\n<|im_start|>assistant\n"
    assert model.generate("Hello").prompt_tokens == peer(chat)
    assert model.generate([{"role": "user", "content": "Hello"}]).prompt_tokens == peer(chat)
    assert model.generate("Hello", raw=True).prompt_tokens == peer("Hello")
    assert model.decode(model.encode(chat)) == chat


def test_pieces_are_whole_characters_and_add_up_to_the_decoded_text(model, folder):
    peer = Tokenizer.from_file(str(folder / "tokenizer.json")).compile()
    texts = ""
    for seed in range(20):
        reply = finished(model.generate(PROMPT, temperature=5, seed=seed, ignore_stop=True))
        assert reply.text == peer.decode(reply.tokens, skip_special_tokens=True)
        texts += reply.text
    assert any("\x7f" < character < "\ufffd" for character in texts)


def test_a_reply_ends_at_a_stop_token_or_with_the_context(model):
    replies = [finished(model.generate(PROMPT, temperature=5, seed=seed)) for seed in range(30)]
    assert {reply.ending for reply in replies} == {"stop", "context"}
    for reply in replies:
        assert STOP not in reply.tokens[:-1]
        if reply.ending == "stop":
            assert reply.tokens[-1] == STOP
        else:
            assert len(PROMPT) + len(reply.tokens) == CONTEXT + 1


def test_a_seed_repeats_its_reply_on_any_threads(model, path):
    def tokens(model, seed):
        reply = model.generate(PROMPT, 30, temperature=1, top_p=0.9, seed=seed, ignore_stop=True)
        return finished(reply).tokens

    assert tokens(model, 1) == tokens(TextModel(path, 2), 1) != tokens(model, 2)
    assert tokens(model, None) != tokens(model, None)


@pytest.mark.parametrize(("top_k", "top_p"), [(0, 1), (5, 1), (0, 0.6), (20, 0.7)])
def test_draws_follow_the_tempered_and_cut_probabilities(model, folder, top_k, top_p):
    shares = softmax(reference_logits(folder, PROMPT)[-1].astype(float) / 0.7)
    kept = np.argsort(-shares)[: top_k or None]
    kept = kept[: np.searchsorted(np.cumsum(shares[kept] / shares[kept].sum()), top_p) + 1]
    options = {"temperature": 0.7, "top_k": top_k, "top_p": top_p}
    drawn = Counter(
        finished(model.generate(PROMPT, 1, seed=seed, **options)).tokens[0] for seed in range(2000)
    )
    assert set(drawn) <= set(kept)
    # The rare tokens make one class.
    counts, expected = [drawn[token] for token in kept], shares[kept] / shares[kept].sum() * 2000
    edges = range(min(len(kept), 8))
    assert chisquare(np.add.reduceat(counts, edges), np.add.reduceat(expected, edges))[1] > 0.001


def test_the_repetition_penalty_lowers_tokens_of_the_context(model, folder):
    reply = finished(model.generate(PROMPT, 40, repetition_penalty=1.5, ignore_stop=True))
    assert reply.tokens != finished(model.generate(PROMPT, 40, ignore_stop=True)).tokens
    tokens = PROMPT + reply.tokens
    for at, logits in list(enumerate(reference_logits(folder, tokens)))[len(PROMPT) - 1 : -1]:
        seen = tokens[: at + 1]
        logits[seen] = np.where(logits[seen] < 0, logits[seen] * 1.5, logits[seen] / 1.5)
        assert tokens[at + 1] == logits.argmax()


def test_a_reply_does_not_depend_on_what_the_model_read_before(model, path):
    generator, tokens = np.random.default_rng(0), PROMPT
    for turn in range(30):
        kept = tokens[: generator.integers(1, min(len(tokens), 60) + 1)]
        prompt = kept + generator.integers(3, 320, generator.integers(3)).tolist()
        if turn % 5 == 0:
            model.logits([9] * 70)
        tokens = prompt + finished(model.generate(prompt, 12)).tokens
        assert tokens == prompt + finished(TextModel(path).generate(prompt, 12)).tokens


def test_an_older_reply_cannot_go_on(model):
    first = model.generate(PROMPT)
    second = model.generate("Hello")
    with pytest.raises(RunError, match="another prompt"):
        next(first)
    model.close()
    with pytest.raises(RunError, match="closed"):
        next(second)


@pytest.mark.parametrize(
    ("prompt", "options", "message"),
    [
        ([5] * (CONTEXT + 1), {}, "97 tokens, but .* context of 96. Shorten"),
        ("x" * 500, {}, "larger --context"),
        ("", {"raw": True}, "empty"),
        ([320], {}, "Token 320 is outside"),
        ([-1], {}, "outside"),
        ([1.5], {}, "whole numbers"),
        (None, {}, "whole numbers"),
        ([{"role": "tool", "content": ""}], {}, "role"),
        ("a", {"temperature": float("nan")}, "temperature"),
        ("a", {"top_p": 2}, "top_p"),
        ("a", {"max_tokens": 0}, "max_tokens"),
        ("a", {"seed": -1}, "seed"),
    ],
)
def test_a_bad_request_gets_a_clear_error(model, prompt, options, message):
    with pytest.raises(InputError, match=message):
        model.generate(prompt, **options)


def test_a_model_without_a_tokenizer_takes_token_numbers(tmp_path):
    (write_checkpoint(tmp_path) / "tokenizer.json").unlink()
    convert(tmp_path, context=16).save(tmp_path / "model.pinf")
    model = TextModel(tmp_path / "model.pinf")
    assert finished(model.generate(PROMPT, 1)).tokens == [model.logits(PROMPT)[-1].argmax()]
    with pytest.raises(InputError, match="no tokenizer"):
        model.generate("Hello")


def test_another_kind_of_model_is_refused(tmp_path):
    convert(DEMO_MODEL).save(tmp_path / "demo.pinf")
    with pytest.raises(ModelFileError, match="no language model"):
        TextModel(tmp_path / "demo.pinf")
