"""The default encoder from the Hugging Face hub: only the blocks that are needed, checked and cached."""

import hashlib
import json
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from speaker_age.errors import UserError

TIMEOUT_SECONDS, ATTEMPTS = 60, 3
OFFLINE_REMEDY = (
    "Connect to the internet for the first use. Or, on a machine that is connected, run `speaker-age save-model DIR`, "
    "copy DIR here, and add --model DIR "
    "(in a recipe, --general-model DIR or --encoder DIR/encoder)."
)


@dataclass(frozen=True)
class Pinned:
    name: str
    revision: str
    config: dict[str, Any]  # all of config.json that the encoder needs
    checksums: tuple[str, ...]  # of each part's tensors in order of name: the convolutions first, then each block


WHISPER_SMALL = Pinned(
    "openai/whisper-small",
    "973afd24965f72e36ca33b3055d56a652f456b4d",
    {"model_type": "whisper", "d_model": 768, "encoder_attention_heads": 12, "encoder_ffn_dim": 3072,
     "encoder_layers": 12, "num_mel_bins": 80},
    (
        "3f707e75939f1ffc492fb4a11bdf61de6966cf1ca29d2eaac421cb24558daf6d",
        "2f4faa65b7315d66f7f5874c5542a523f713f3785c049081767a92afea4169cd",
        "d3515c9499f9f395cb1e6494fed400aa025875b39c1d5038bcfbcc0a07054be8",
        "80ec3df4969203708d0e8696598e8817550c02cc910f553e4c3e7de1ba0d50c0",
        "76c9ad05107db38f25c2289e34bb87587285c94d473291f924b8bd2bc5ddf776",
        "38be00f3ecc644af450c06b99f1c06ed8e0ee37b4834da24407795aa2460f9de",
        "8e86fe61b88ccbad0547a16364a9c2170f4a2902cc2b6ac340fb9767b5d4024e",
        "9c16752d1b2675df1cfbf45d12cc75d376f252ada7593179335ce620d75c329c",
        "02680521aa04d9b11d4d2bd7a52a890100fa8e8d922d4cd2f32d8d7f2a6085a0",
        "4db841c2899770a15fd47a64cba8843ffcc8443733d988b3d7f38dd41aeaec2b",
        "54e61a6f0ea5ba58ff373cfca35690fc0db0264c7088e0730cb62069a4915ea7",
        "cb4989d6e165f5f05606ea0a01a1c2aa2fa2bf8405fdf42e8356e2e8a2033e85",
        "e5a03167cc89ceaa00e0eae2abaedd2da1a6bb46958b083f26e6b697c5cd1767",
    ),
)  # fmt: skip
PINNED = {WHISPER_SMALL.name: WHISPER_SMALL}


def cache_folder() -> Path:
    """Beside the hub's own cache, so that HF_HOME moves both."""
    from huggingface_hub import constants

    return Path(constants.HF_ASSETS_CACHE) / "speaker-age"


@contextmanager
def cached_file(path: Path) -> Iterator[Path]:
    """Yield a name of this process's own, which becomes `path` if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial.", dir=path.parent) as folder:
        yield Path(folder, path.name)
        Path(folder, path.name).replace(path)


def pinned_files(pinned: Pinned, blocks: int) -> list[Path]:
    """A safetensors file for the convolutions and for each block. An interrupted download keeps the finished ones."""
    folder = cache_folder() / pinned.name.replace("/", "--") / pinned.revision
    paths = [folder / f"part{number:02d}.safetensors" for number in range(blocks + 1)]
    if missing := {number: path for number, path in enumerate(paths) if not path.is_file()}:
        import requests

        try:
            folder.mkdir(parents=True, exist_ok=True)
            _download(pinned, missing)
        except requests.RequestException as error:
            cause = f"status {error.response.status_code}" if error.response is not None else type(error).__name__
            raise UserError(f"cannot download the weights of {pinned.name} ({cause}). {OFFLINE_REMEDY}") from None
        except OSError as error:
            raise UserError(
                f"cannot keep the weights of {pinned.name} in {folder}: {error.strerror}. Set HF_HOME to a folder "
                "that can be written to and has room."
            ) from None
    return paths


def _download(pinned: Pinned, paths: dict[int, Path]) -> None:
    import requests
    from huggingface_hub import constants, hf_hub_url
    from safetensors.numpy import save_file
    from tqdm import tqdm

    if constants.HF_HUB_OFFLINE:
        raise UserError(f"the weights of {pinned.name} are not here yet, and HF_HUB_OFFLINE is set. {OFFLINE_REMEDY}")
    with requests.Session() as session:
        file = _RemoteFile(session, hf_hub_url(pinned.name, "model.safetensors", revision=pinned.revision))
        parts, start = _read_header(file)
        total = sum(_size(entry) for number in paths for entry in parts.get(number, {}).values())
        with tqdm(desc=f"downloading {pinned.name}, once", total=total, unit="B", unit_scale=True) as bar:
            for number, path in paths.items():
                if path.is_file():  # another process has fetched it meanwhile
                    bar.update(sum(map(_size, parts[number].values())))
                    continue
                data = _read_tensors(file, parts.get(number, {}), start, bar)
                if hashlib.sha256(b"".join(data.values())).hexdigest() != pinned.checksums[number]:
                    raise UserError(f"{file.url} did not send the expected weights. Check any proxy or HF_ENDPOINT.")
                tensors = {key: np.frombuffer(data[key], "<f4").reshape(parts[number][key]["shape"]) for key in data}
                with cached_file(path) as temporary:
                    save_file(tensors, temporary)
                    temporary.chmod(0o644)  # it is written private, and a cache may be shared


@dataclass(frozen=True)
class _RemoteFile:
    session: Any
    url: str

    def read(self, first: int, count: int, bar: Any = None) -> bytes:
        """A connection that breaks off is taken up again where it stopped."""
        import requests

        data = bytearray()
        for attempts_left in reversed(range(ATTEMPTS)):
            headers = {"Range": f"bytes={first + len(data)}-{first + count - 1}", "Accept-Encoding": "identity"}
            with self.session.get(self.url, headers=headers, stream=True, timeout=TIMEOUT_SECONDS) as reply:
                reply.raise_for_status()
                if reply.status_code != requests.codes.partial_content:
                    raise UserError(f"{self.url} does not send parts of a file. Check any proxy or HF_ENDPOINT.")
                try:
                    for chunk in reply.iter_content(1 << 18):
                        data += chunk
                        if bar:
                            bar.update(len(chunk))
                    break
                except requests.RequestException:
                    if not attempts_left:
                        raise
        return bytes(data)


def _read_header(file: _RemoteFile) -> tuple[dict[int, dict[str, Any]], int]:
    """The entries of the encoder's tensors, by part and then in order of name; and where the data starts."""
    size = int.from_bytes(file.read(0, 8), "little")
    try:
        header = json.loads(file.read(8, min(size, 1 << 20)))
    except ValueError:
        raise UserError(f"{file.url} did not send the expected weights. Check any proxy or HF_ENDPOINT.") from None
    parts: dict[int, dict[str, Any]] = {}
    for key in sorted(header):
        if found := re.match(r"model\.encoder\.(?:layers\.(\d+)\.|conv|embed)", key):
            parts.setdefault(int(found[1]) + 1 if found[1] else 0, {})[key] = header[key]
    return parts, 8 + size


def _read_tensors(file: _RemoteFile, entries: dict[str, Any], start: int, bar: Any) -> dict[str, bytes]:
    """One part's tensors lie side by side, so one request brings them all."""
    spans = {key: entry["data_offsets"] for key, entry in entries.items()}
    first, last = (
        min((span[0] for span in spans.values()), default=0),
        max((span[1] for span in spans.values()), default=1),
    )
    data = file.read(start + first, last - first, bar)
    return {key: data[begin - first : end - first] for key, (begin, end) in spans.items()}


def _size(entry: dict[str, Any]) -> int:
    return entry["data_offsets"][1] - entry["data_offsets"][0]
