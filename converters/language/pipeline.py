"""The pipeline from a Hugging Face checkpoint to a file with entry points."""

from __future__ import annotations

import math
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

from ...graph import Bundle
from ...graph.ops.dense import WIDTHS, Grouping
from ...graph.ops.key_value_cache import CacheType
from ...platforms.targets import Target, find_target
from ...quant.language.allocation import matrix_bytes
from ...quant.language.decoder import Decoder
from ...quant.language.quantizer import Allowance, quantize_decoder
from ...quant.language.stored import StoredDecoder, store_floats, store_rounded
from ...quant.quantizer import Mode
from ...quant.samples import Progress
from ...runtime import ConversionError, Model
from ...runtime.tokenizer import Tokenizer
from ..budget import Budget
from ..conversion import Conversion, compile_bundle
from ..importers.hf.checkpoint import open_decoder
from ..importers.hf.config import CONFIG, Config, read_config
from ..importers.hf.entries import build_entries
from ..importers.hf.folder import TEXT_FILES, refuse_placeholder
from ..importers.hf.shards import INDEX
from ..text import text_attachments
from .calibration_text import complete_windows, read_windows, sequence_length
from .options import LanguageOptions
from .source import is_hub_name

_INT8 = Grouping(8)
_PLAIN_INT4 = {"layers": Grouping(4), "head": Grouping(6)}
_GROUPINGS = tuple(Grouping(bits, size) for bits in WIDTHS for size in (32, 64, 128))
# What --quantize int4 spends on the average weight, scales included.
_INT4_BITS = 4.75
# Other groupings pad differently.
_SLACK = 0.002


@dataclass(frozen=True, eq=False)
class _Job:
    name: str
    options: LanguageOptions
    target: Target
    budget: Budget
    config: Config
    decoder: Decoder
    attachments: dict[str, bytes]
    progress: Progress

    def bundle(self, stored: StoredDecoder, *notes: str) -> Bundle:
        context, chunk = self.options.lengths(self.name, self.config.longest_context)
        entries = build_entries(self.config, stored, context, chunk, self.options.cache)
        if not self.attachments:
            notes += ("The model has no tokenizer.json, so the file takes only token numbers.",)
        elif not Tokenizer(self.attachments["tokenizer"]).has_chat_format:
            notes += ("The model has no usable chat template, so it continues a prompt as it is.",)
        return Bundle(entries, context, self.attachments, notes)

    def compile(self, bundle: Bundle) -> Conversion:
        return compile_bundle(bundle, self.target, self.budget, self.name)


def convert_language_model(
    model: str | os.PathLike[str],
    name: str,
    options: LanguageOptions,
    target: Target,
    budget: Budget,
    progress: Progress,
) -> Conversion:
    folder, config = _locate(model, name, options)
    decoder = open_decoder(folder, config)
    attachments = text_attachments(folder)
    job = _Job(name, options, target, budget, config, decoder, attachments, progress)
    conversion = job.compile(_store_weights(job))
    options.check_size(name, conversion.size)
    return conversion


def _store_weights(job: _Job) -> Bundle:
    if job.options.mode is None:
        return job.bundle(store_floats(job.decoder, job.progress))
    if not job.options.calibrates:
        return job.bundle(_round_plainly(job))
    try:
        return _calibrate(job)
    except OSError as error:
        raise ConversionError(
            f"Calibration keeps activations in {tempfile.gettempdir()}, and failed: "
            f"{error.strerror}. Point TMPDIR at a folder with room for five times the checkpoint."
        ) from None


def _locate(
    model: str | os.PathLike[str], name: str, options: LanguageOptions
) -> tuple[Path, Config]:
    if not is_hub_name(model):
        return Path(model), _checked_config(Path(model), name, options)
    from ..importers.hf import hub

    hub_name = Path(model).as_posix()
    folder = hub.fetch_config(hub_name).parent
    config = _checked_config(folder, name, options)
    hub.fetch_rest(hub_name, folder)
    return folder, config


def _checked_config(folder: Path, name: str, options: LanguageOptions) -> Config:
    for file in (CONFIG, INDEX, *TEXT_FILES):
        refuse_placeholder(folder / file)
    if not (folder / CONFIG).exists():
        raise ConversionError(f"{folder} has weights, but no {CONFIG}. Copy or download it.")
    config = read_config(folder / CONFIG)
    options.lengths(name, config.longest_context)
    return config


def _round_plainly(job: _Job) -> StoredDecoder:
    if job.options.mode is Mode.INT8:
        return store_rounded(job.decoder, _INT8, _INT8, job.progress)
    return store_rounded(job.decoder, **_PLAIN_INT4, progress=job.progress)


def _calibrate(job: _Job) -> Bundle:
    config, text = job.config, job.options.text
    tokenizer = Tokenizer(job.attachments["tokenizer"]) if job.attachments else None
    windows = read_windows(text, tokenizer, config) if text else []

    # A plainly rounded draft shows at once whether the budgets can be met, and then writes text.
    draft = _round_plainly(job)
    allowance = _allowance(job, draft, job.compile(job.bundle(draft)).size)
    length = sequence_length(config)
    writer = Bundle(build_entries(config, draft, length, 1, CacheType.FLOAT32)[1:2], length)
    model = Model(compile_bundle(writer, find_target("cpu"), Budget(), job.name).data)
    del draft, writer
    tokens = complete_windows(windows, model, tokenizer, config, job.progress)
    del model

    stored = quantize_decoder(job.decoder, tokens, allowance, job.progress)
    given = sum(map(len, windows))
    sources = [f"{given:,} tokens of {text.name}"] if text else []
    sources.append(f"{tokens.size - given:,} tokens that the model wrote")
    return job.bundle(stored, f"Calibrated on {' and '.join(sources)}.")


def _allowance(job: _Job, draft: StoredDecoder, draft_bytes: int) -> Allowance:
    mode, flash = job.options.mode, job.options.flash
    groupings = (_INT8,) if mode is Mode.INT8 else _GROUPINGS
    shapes = {matrix: matrix.tensors[0].shape for matrix in draft.matrices}
    usual = int(sum(map(math.prod, shapes.values())) * _INT4_BITS / 8)
    if flash is None:
        return Allowance(groupings, usual)
    drafted = sum(matrix_bytes(shape, each.grouping or _INT8) for each, shape in shapes.items())
    others = draft_bytes - drafted + int(draft_bytes * _SLACK)
    least = sum(min(matrix_bytes(shape, each) for each in groupings) for shape in shapes.values())
    if least + others > flash:
        raise ConversionError(
            f"{job.name} takes at least {least + others:,} bytes with --quantize {mode}, "
            f"but --flash is {flash:,}."
        )
    room = flash - others
    return Allowance(groupings, room if mode is Mode.MIXED else min(room, usual))
