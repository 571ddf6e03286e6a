"""Files from the model hub: downloaded once, then read with no network."""

import logging
from pathlib import Path

from huggingface_hub import hf_hub_download, try_to_load_from_cache

from yoro_ros.errors import YoroError

log = logging.getLogger(__name__)

# The commits that the shipped weights and the tests were made with.
REVISIONS = {
    "google/owlvit-base-patch32": "cbc355fb364588351c5d51c7f74465e8e7ec6f72",
    "google/siglip2-base-patch16-224": "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    "facebook/sam2.1-hiera-tiny": "de431c4043854a71d8101e17995dfe596bf101a5",
    "google-bert/bert-base-uncased": "86b5e0934494bd15c9632b12f734a8a67f723594",
    "facebook/detr-resnet-50": "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
}


def cached_file(source: str, name: str) -> Path | None:
    """Where `hub_file` would find this file without a download."""
    if Path(source).is_dir():
        return Path(source) / name if (Path(source) / name).is_file() else None
    repository, revision = _split(source)
    cached = try_to_load_from_cache(repository, name, revision=revision)
    return Path(cached) if isinstance(cached, str) else None


def _split(source: str) -> tuple[str, str | None]:
    repository, _, revision = source.partition("@")
    return repository, revision or REVISIONS.get(repository)


def hub_file(source: str, name: str) -> Path:
    """The file `name` of `source`: a hub repository, REPOSITORY@REVISION, or a local copy."""
    if Path(source).is_dir() and not cached_file(source, name):
        raise YoroError(f"{source} has no {name}; copy the whole hub repository there")
    repository, revision = _split(source)
    try:
        if cached := cached_file(source, name):
            return cached
        log.info("Downloading %s of %s; this happens once", name, source)
        if revision is None:
            log.warning("%s may change on the hub; to pin it, name %s@COMMIT", source, source)
        # With no network the client would log each of its retries ahead of our one line.
        logging.getLogger("huggingface_hub.utils._http").setLevel(logging.ERROR)
        return Path(hf_hub_download(repository, name, revision=revision))
    except Exception as error:  # The client raises its HTTP library's errors as well as its own.
        raise YoroError(
            f"cannot download {name} of {source} from huggingface.co ({type(error).__name__}); "
            "connect for the first run, or copy the cache as docs/install.md describes"
        ) from error


def weights_file(source: str) -> Path:
    """The weights of `source`. Older repositories have them only in PyTorch's format."""
    names = ("model.safetensors", "pytorch_model.bin")
    if cached := cached_file(source, names[0]) or cached_file(source, names[1]):
        return cached
    try:
        return hub_file(source, names[0])
    except YoroError as error:
        if getattr(getattr(error.__cause__, "response", None), "status_code", None) != 404:
            raise
    return hub_file(source, names[1])


def weights_stamp(source: str) -> str:
    """It changes with the weights of `source`, and is made without reading them."""
    file = weights_file(source).resolve()
    return f"{file} {file.stat().st_mtime_ns}"
