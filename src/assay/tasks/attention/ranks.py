"""The effective ranks of q, k and v. Only a small Gram matrix for each head leaves the device."""

import numpy as np
from array_api_compat import array_namespace, is_torch_array

from assay.core.arrays import Floats, as_array
from assay.core.threads import parallel, spans
from assay.tasks.attention.layer import Layer, Tensor


def rank_sums(layer: Layer, cells: int) -> dict[str, Floats]:
    """For each sequence and query head. NaN where the tensor is not finite."""
    sums = {}
    for name in [name for name in "qkv" if name in layer.tensors]:
        rank = _effective_rank(_gram(layer, layer.tensors[name], cells))
        sums[f"rank_{name}"] = np.repeat(rank, layer.tensors["q"].shape[1] // rank.shape[1], axis=1)
    return sums


def _gram(layer: Layer, tensor: Tensor, cells: int) -> Tensor:
    xp = layer.xp
    widest = xp.__array_namespace_info__().dtypes(device=layer.device).get("float64", xp.float32)
    tensor = tensor if tensor.shape[2] >= tensor.shape[3] else tensor.mT
    sequences, heads, length, side = tensor.shape
    gram: Tensor = 0
    for span in spans(length, max(side, cells // (sequences * heads * side))):
        piece = xp.astype(tensor[:, :, span, :], widest)
        gram = gram + piece.mT @ piece
    # Few devices find eigenvalues well. PyTorch keeps them, since NumPy's threads would fight its own.
    return gram.cpu() if is_torch_array(gram) else as_array(gram, "q")


def _effective_rank(gram: Tensor) -> Floats:
    """exp of the entropy of the singular values' shares, from XᵀX. A matrix of zeros has rank 0."""
    xp, stack = array_namespace(gram), gram.reshape(-1, *gram.shape[2:])
    sound = xp.isfinite(xp.linalg.trace(stack))
    stack = xp.where(sound[:, None, None], stack, xp.zeros_like(stack[:1]))
    pieces = parallel(lambda span: xp.linalg.eigvalsh(stack[span]), spans(len(stack), 8))
    squares = np.concatenate(pieces, dtype=np.float64)
    # Rounding leaves tiny eigenvalues in place of zeros, and the square root would magnify them.
    noise = squares[:, -1:] * xp.finfo(gram.dtype).eps * np.sqrt(gram.shape[-1]) * 2
    values = np.sqrt(np.where(squares > noise, squares, 0))
    total = values.sum(axis=1, keepdims=True)
    shares = values / np.where(total > 0, total, 1)
    entropy = -(shares * np.log(np.where(shares > 0, shares, 1))).sum(axis=1)
    return np.where(sound, np.exp(entropy) * (total[:, 0] > 0), np.nan).reshape(gram.shape[:2])
