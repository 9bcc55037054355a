"""Fetch what a conversion needs of a model on the Hugging Face hub, into the hub's own cache."""

from __future__ import annotations

from pathlib import Path

from huggingface_hub import errors, hf_hub_download

from ....runtime.errors import ConversionError
from .config import CONFIG
from .folder import TEXT_FILES
from .shards import INDEX, WHOLE, indexed_names


def fetch_config(name: str) -> Path:
    """It comes first, so that a model which is not supported costs no large download."""
    if path := _fetch(name, CONFIG, None):
        return path
    raise ConversionError(
        f"{name} is not a file or folder, and the Hugging Face hub gave no {CONFIG} for it. "
        "Check the path or the name, and the network."
    )


def fetch_rest(name: str, folder: Path) -> None:
    """`folder` holds the config, and is named for its commit."""
    for file in TEXT_FILES:
        _fetch(name, file, folder.name)
    if _fetch(name, WHOLE, folder.name):
        return
    index = _fetch(name, INDEX, folder.name)
    if index is None:
        raise ConversionError(
            f"The hub gave no {WHOLE} for {name}. Check the network. If the model has only PyTorch "
            "pickles, load it in transformers, call save_pretrained, and convert that folder."
        )
    for shard in indexed_names(index):
        _fetch(name, shard, folder.name)


def _fetch(name: str, file: str, revision: str | None) -> Path | None:
    """`None` where the model has no such file."""
    try:
        return Path(hf_hub_download(name, file, revision=revision))
    except errors.GatedRepoError:
        raise ConversionError(
            f"{name} is gated. Accept its terms on the Hugging Face hub, and set HF_TOKEN."
        ) from None
    except (errors.RepositoryNotFoundError, errors.HFValidationError):
        raise ConversionError(
            f"{name} is neither a file or folder here, nor a model on the Hugging Face hub. "
            "Check the path or the name. A private model needs HF_TOKEN."
        ) from None
    except errors.EntryNotFoundError:
        return None
    except Exception as error:  # The hub's HTTP client, and so its errors, vary by version.
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise ConversionError(
            f"{name} is not a file or folder, and fetching its {file} from the Hugging Face hub "
            f"failed: {cause}. Check the path or the name, and the network."
        ) from None
