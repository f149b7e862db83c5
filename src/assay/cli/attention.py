"""`assay attention`."""

from assay.api import attention as api
from assay.cli.common import ON_TABLES, OnTables
from assay.core.errors import InputError


def attention(
    file: str,
    /,
    *,
    causal: bool = False,
    window: str | None = None,
    offset: int | None = None,
    scale: float | None = None,
    softcap: float | None = None,
    common: OnTables = ON_TABLES,
) -> int:
    """Diagnose attention heads from Q, K and V.

    Parameters
    ----------
    file
        An .npz or .safetensors file with q, k and v as [batch, heads, tokens, dim], or layers.0.q and so on.
        The columns of --by, --group, --weight and --id are arrays in it, with a value for each sequence.
    causal
        A query sees no later key.
    window
        A query sees only keys fewer than this many tokens away. One number, or one for each layer with
        commas between and "none" for a layer that sees all.
    offset
        The first query's position among the keys. With --causal or --window, the default puts them last.
    scale
        The factor on q.k. The default is one over the square root of a head's size.
    softcap
        Logits become softcap x tanh(logit / softcap).
    """
    common.check([file])
    report = api.attention(
        file,
        against=common.against + common.against_file,
        causal=causal,
        window=None if window is None else _windows(window),
        offset=offset,
        scale=scale,
        softcap=softcap,
        metrics=common.wanted,
        by=",".join(common.by) or None,
        group=",".join(common.group) or None,
        weight=common.weight,
        id=common.id,
        **common.report_options(),
    )
    return common.finish(report, [file])


def _windows(text: str) -> int | list[int | None] | None:
    try:
        windows = [None if part.strip().lower() == "none" else int(part) for part in text.split(",")]
    except ValueError:
        raise InputError(
            f"--window is {text!r}; give 4096, say, or one for each layer, as in 4096,none"
        ) from None
    return windows if len(windows) > 1 else windows[0]
