"""The array layer of arrays.py on torch, and the choice between the two."""

from collections.abc import Callable, Hashable
from functools import cache

import numpy as np

from speaker_age.errors import UserError
from speaker_age.hints import Array
from speaker_age.models.arrays import CPU, Arrays, Tensor, packed_order, packed_positions


@cache
def arrays_for(device: str) -> Arrays:
    """`cpu` is NumPy, `cuda` or `cuda:N` a GPU, and `torch-cpu` the GPU's code on the CPU."""
    return CPU if device == "cpu" else TorchArrays(torch_device(device))


def block_sizes(device: str) -> type[Arrays]:
    """Without opening the device, which the machine that submits cluster jobs need not have."""
    return Arrays if device == "cpu" else TorchArrays


def torch_device(device: str) -> str:
    """torch's name for a --device, once it is known to work."""
    try:
        import torch
    except ImportError:
        raise UserError(f"--device {device} needs torch. Install it with: utils/install.sh encoder") from None
    kind, _, index = device.partition(":")
    if kind == "cuda" and int(index or 0) >= torch.cuda.device_count():
        raise UserError(f"--device {device}: torch finds no such GPU here. Use --device cpu.")
    return device.removeprefix("torch-")


class TorchArrays(Arrays):
    """torch, with blocks large enough to fill a GPU."""

    frames_per_block = 65536
    matrices_per_block = 1024

    def __init__(self, device: str) -> None:
        import torch

        self.lib, self.device = torch, device
        self.kept: dict[Hashable, Tensor] = {}
        self.room = 0 if device == "cpu" else torch.cuda.mem_get_info(device)[0] // 3

    def put(self, array: Array) -> Tensor:
        if isinstance(array, self.lib.Tensor):
            return array
        return self.lib.from_numpy(np.require(array, np.float32, "W")).to(self.device)

    def keep(self, key: Hashable, load: Callable[[], Array]) -> Tensor:
        if key in self.kept:
            return self.kept[key]
        tensor = self.put(load())
        if tensor.nbytes <= self.room:
            self.kept[key], self.room = tensor, self.room - tensor.nbytes
        return tensor

    def get(self, tensor: Tensor) -> Array:
        return tensor.cpu().numpy()

    def empty(self, *shape: int) -> Tensor:
        return self.lib.empty(shape, device=self.device)

    def exponentiate(self, scores: Tensor, floor: float) -> tuple[Tensor, Tensor]:
        best = scores.amax(0)
        return best, scores.sub_(best).clamp_(min=floor).exp_().sum(0)

    def pack(self, matrices: Tensor) -> Tensor:
        rows, columns = (self._index(index) for index in packed_order(matrices.shape[-1]))
        return matrices[:, rows, columns]

    def solve(self, packed: Tensor, right: Tensor) -> tuple[Tensor, Tensor]:
        factors, log_determinants = self._factorise(packed, right.shape[-1])
        halfway = self.lib.linalg.solve_triangular(factors.mT, right, upper=True, left=False)
        return self.lib.linalg.solve_triangular(factors, halfway, upper=False, left=False), log_determinants

    def gaussian_moments(self, precisions: Tensor, linear: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        factors, log_determinants = self._factorise(precisions, linear.shape[-1])
        # Batched triangular solves and products are far faster on a GPU than cholesky_inverse.
        identity = self.lib.eye(linear.shape[-1], device=self.device)
        inverse_factors = self.lib.linalg.solve_triangular(factors, identity, upper=False)
        means = inverse_factors.mT @ (inverse_factors @ linear[:, :, None])
        moments = self.lib.baddbmm(inverse_factors.mT @ inverse_factors, means, means.mT)
        return means[:, :, 0], self.pack(moments), log_determinants

    def _factorise(self, packed: Tensor, size: int) -> tuple[Tensor, Tensor]:
        factors = self.lib.linalg.cholesky(packed[:, self._index(packed_positions(size))])
        return factors, 2 * factors.diagonal(dim1=1, dim2=2).log().sum(1)

    def _index(self, index: Array) -> Tensor:
        return self.lib.from_numpy(index).to(self.device)
