"""Writes heads.npz: 3 layers of 4 heads over 8 padded sequences, with two faults planted in it.

Head 2 of layer 1 has exploding logits, and head 0 of layer 2 has collapsed onto the first token.
approx_k is k rounded to 4 bits, as a compressed KV cache would hold it.
"""

from pathlib import Path

import numpy as np

random = np.random.default_rng(0)
q, k, v = random.standard_normal((3, 3, 8, 4, 24, 8))
q *= random.uniform(0.7, 2, (3, 1, 4, 1, 1))
q[1, :, 2] *= 25
q[2, :, 0, :, 0], k[2, :, 0, 0, 0] = 6, 9
step = np.abs(k).max(axis=-1, keepdims=True) / 7
lengths = random.integers(14, 25, 8)

np.savez_compressed(
    Path(__file__).with_name("heads.npz"),
    q=q.astype(np.float16),
    k=k.astype(np.float16),
    v=v.astype(np.float16),
    approx_k=(np.round(k / step) * step).astype(np.float16),
    attention_mask=np.arange(24) < lengths[:, None],
    source=np.array(["web", "code"] * 4),
)
