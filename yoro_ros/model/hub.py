"""Files from the model hub: downloaded once, then read with no network."""

import logging
from pathlib import Path

from huggingface_hub import hf_hub_download, try_to_load_from_cache

from yoro_ros.errors import YoroError

log = logging.getLogger(__name__)


def hub_file(source: str, name: str) -> Path:
    """The file `name` of `source`, which is a hub repository or a local copy of one."""
    if Path(source).is_dir():
        if not (Path(source) / name).is_file():
            raise YoroError(f"{source} has no {name}; copy the whole hub repository there")
        return Path(source) / name
    try:
        cached = try_to_load_from_cache(source, name)
        if isinstance(cached, str):
            return Path(cached)
        log.info("Downloading %s of %s; this happens once", name, source)
        # With no network the client would log each of its retries ahead of our one line.
        logging.getLogger("huggingface_hub.utils._http").setLevel(logging.ERROR)
        return Path(hf_hub_download(source, name))
    except Exception as error:  # The client raises its HTTP library's errors as well as its own.
        raise YoroError(
            f"cannot download {name} of {source} from huggingface.co ({type(error).__name__}); "
            "connect for the first run, or copy the cache as docs/install.md describes"
        ) from error
