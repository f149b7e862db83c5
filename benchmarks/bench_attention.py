"""Attention diagnostics beside the same figures from the whole matrix in PyTorch."""

import inspect
import tempfile
from functools import cache
from pathlib import Path

import numpy as np

import assay
from benchmarks.harness import Case, assay_command, close, python_script

FIGURES = (
    "max_logit",
    "entropy",
    "normalized_entropy",
    "sink_mass",
    "distance",
    "rank_q",
    "rank_k",
    "rank_v",
)
FLOAT32 = close(1e-4)


def arrays(batch, heads, tokens, dim=64):
    return tuple(np.random.default_rng(0).standard_normal((3, batch, heads, tokens, dim), np.float32))


def tensors(*shape):
    import torch

    return tuple(map(torch.from_numpy, arrays(*shape)))


def ours(q, k, v, **options):
    report = assay.attention(q, k, v, **options)
    return [report[name].value for name in FIGURES]


def whole_matrix(q, k, v, causal=False, window=None):
    import torch

    q, k, v = map(torch.as_tensor, (q, k, v))
    positions = torch.arange(q.shape[2], dtype=torch.float32)
    behind = positions[:, None] - positions
    allowed = (behind.abs() < (window or len(positions))) & ((behind >= 0) | (not causal))
    logits = (q * q.shape[3] ** -0.5) @ k.mT
    if causal or window:
        logits.masked_fill_(~allowed, -1e30)
    weights, counts = logits.softmax(-1), allowed.sum(-1)
    entropy = -(weights * logits.log_softmax(-1)).sum(-1)
    figures = [logits.max(), entropy.mean(), (entropy / counts.log())[..., counts > 1].mean()]
    figures += [weights[..., allowed[:, 0], 0].mean(), (weights * behind.abs()).sum(-1).mean()]
    for values in map(torch.linalg.svdvals, (q, k, v)):
        figures.append(torch.special.entr(values / values.sum(-1, keepdim=True)).sum(-1).exp().mean())
    return [figure.item() for figure in figures]


def case(title, inputs, target=None, measure="time", **options):
    return Case(
        f"Attention, {title}",
        inputs,
        lambda *qkv: ours(*qkv, **options),
        {"whole matrix in PyTorch": lambda *qkv: whole_matrix(*qkv, **options)},
        FLOAT32,
        target,
        measure,
    )


@cache
def folder():
    return tempfile.TemporaryDirectory()


def saved(*shape):
    path = Path(folder().name) / "heads.npz"
    np.savez(path, **dict(zip("qkv", arrays(*shape), strict=True)))
    return str(path)


SCRIPT = f"""
import sys, numpy
{inspect.getsource(whole_matrix)}
print(*whole_matrix(**numpy.load(sys.argv[1]), causal=True))
"""

CASES = [
    case("causal, 8 heads of 4,096 tokens, NumPy arrays", lambda: arrays(1, 8, 4096), 2, causal=True),
    case("causal, 8 heads of 4,096 tokens, tensors", lambda: tensors(1, 8, 4096), 2, causal=True),
    case("unmasked, 8 heads of 2,048 tokens", lambda: tensors(1, 8, 2048)),
    case("window of 256, 4 heads of 4,096 tokens", lambda: tensors(1, 4, 4096), causal=True, window=256),
    case("causal, 32 sequences, 12 heads of 128 tokens", lambda: tensors(32, 12, 128), causal=True),
    case("causal, 8 heads of 4,096 tokens, memory", lambda: tensors(1, 8, 4096), None, "memory", causal=True),
    # The whole matrix would take 8.6 GB, and several copies of it are needed.
    Case(
        "Attention, 8 heads of 16,384 tokens, memory",
        lambda: arrays(1, 8, 16_384),
        ours,
        {},
        measure="memory",
    ),
    Case(
        "`assay attention`, causal, 4 sequences, 8 heads of 1,024 tokens",
        lambda: saved(4, 8, 1024),
        assay_command("attention", "{0}", "--causal", figures=FIGURES),
        {"whole matrix in PyTorch": python_script(SCRIPT, "{0}")},
        FLOAT32,
    ),
]
