"""The weights of a Whisper encoder's first blocks, with any low-rank adapters added to them."""

import hashlib
import json
import re
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open

from speaker_age.encoders.hub import PINNED, pinned_files
from speaker_age.errors import UserError
from speaker_age.hints import Array

CONFIG_FILE, WEIGHTS_FILE = "config.json", "model.safetensors"
FRONT = ("conv1.weight", "conv1.bias", "conv2.weight", "conv2.bias", "embed_positions.weight")
MATRICES = ("self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj", "self_attn.out_proj", "fc1", "fc2")
NORMS = ("self_attn_layer_norm", "final_layer_norm")
# An adapter for the matrix NAME is the pair NAME.down and NAME.up, and adds up @ down to it.
DOWN, UP = "down", "up"


def encoder_config(name: str) -> dict[str, Any]:
    """Of a folder, or of a model on the hub."""
    if name in PINNED and not Path(name).is_dir():
        return PINNED[name].config
    try:
        return json.loads((_folder_of(name, [CONFIG_FILE]) / CONFIG_FILE).read_bytes())
    except OSError, ValueError:
        raise UserError(f"cannot load the encoder '{name}': it has no {CONFIG_FILE} that can be read") from None


def _folder_of(name: str, patterns: list[str]) -> Path:
    if Path(name).is_dir():
        return Path(name)
    if Path(name).is_absolute():
        raise UserError(f"cannot load the encoder '{name}': there is no such folder")
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(name, allow_patterns=patterns))
    except Exception as error:  # the hub's client raises those of several libraries
        raise UserError(
            f"cannot load the encoder '{name}': it is no folder, and its download failed ({type(error).__name__}). "
            "Check the name and the connection"
        ) from error


class WhisperWeights:
    """Tensors by their names within the encoder, such as `layers.0.fc1.weight`, read as they are asked for."""

    def __init__(self, name: str, blocks: int, adapters: Path | None = None) -> None:
        self.config, self.blocks = encoder_config(name), blocks
        self.heads, self.bands = self.config["encoder_attention_heads"], self.config["num_mel_bins"]
        if name in PINNED and not Path(name).is_dir():
            self.folder, paths = None, pinned_files(PINNED[name], blocks)
        else:
            self.folder = _folder_of(name, [CONFIG_FILE, "model*.safetensors"])
            paths = sorted(self.folder.glob("model*.safetensors"))
        self._places = {}
        for path in paths:
            for key in _keys(path):
                if found := re.fullmatch(r"(?:model\.)?encoder\.(.+)", key):
                    self._places[found[1]] = path, key
        if missing := [key for key in self.names if key not in self._places]:
            raise UserError(f"the encoder '{name}' lacks weights such as {missing[0]}: it needs a whole {WEIGHTS_FILE}")
        self._adapters = read_adapters(adapters) if adapters else {}

    @property
    def names(self) -> list[str]:
        own = [f"{name}.{part}" for name in MATRICES + NORMS for part in ("weight", "bias")]
        own.remove("self_attn.k_proj.bias")  # it would not change the attention, so Whisper has none
        return [*FRONT, *(f"layers.{block}.{name}" for block in range(self.blocks) for name in own)]

    def __getitem__(self, name: str) -> Array:
        tensor, stem = self._stored(name).astype(np.float32, copy=False), name.removesuffix(".weight")
        if (up := self._adapters.get(f"{stem}.{UP}")) is None:
            return tensor
        down = self._adapters[f"{stem}.{DOWN}"]
        if (len(up), down.shape[1]) != tensor.shape:
            raise UserError("the adapters were trained for another encoder. Name that one with --encoder.")
        return tensor + up.astype(np.float32) @ down.astype(np.float32)

    def digest(self) -> str:
        """Of the start of each tensor, which any training would change, and of the adapters."""
        starts = hashlib.sha256()
        for path in dict.fromkeys(self._places[name][0] for name in self.names):
            with safe_open(path, "np") as file:
                for name in self.names:
                    if self._places[name][0] == path:
                        starts.update(file.get_slice(self._places[name][1])[:2].tobytes())
        for name in sorted(self._adapters):
            starts.update(name.encode() + self._adapters[name].tobytes())
        return starts.hexdigest()[:32]

    def save(self, folder: Path) -> None:
        """A model folder with just these blocks, without the adapters."""
        from safetensors.numpy import save_file

        folder.mkdir(parents=True, exist_ok=True)
        config = self.config | {"encoder_layers": self.blocks, "num_hidden_layers": self.blocks, "decoder_layers": 0}
        config.pop("_name_or_path", None)  # it may name a folder of this machine
        (folder / CONFIG_FILE).write_text(json.dumps(config, indent=1) + "\n", encoding="utf-8")
        save_file({f"encoder.{name}": self._stored(name) for name in self.names}, folder / WEIGHTS_FILE)
        (folder / WEIGHTS_FILE).chmod((folder / CONFIG_FILE).stat().st_mode)  # it is written private

    def _stored(self, name: str) -> Array:
        path, key = self._places[name]
        with safe_open(path, "np") as file:
            return file.get_tensor(key)


def read_adapters(path: Path) -> dict[str, Array]:
    keys = _keys(path)
    with safe_open(path, "np") as file:
        return {key: file.get_tensor(key) for key in keys}


def _keys(path: Path) -> list[str]:
    try:
        with safe_open(path, "np") as file:
            return file.keys()
    except SafetensorError, FileNotFoundError:
        raise UserError(f"{path} is missing or damaged. Copy it again, or delete it if it was downloaded.") from None
