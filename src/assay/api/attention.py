"""Attention diagnostics: the job and the accumulator."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, Self, TypedDict, Unpack

from assay.api.accumulator import Accumulator, gathered, is_empty
from assay.api.report import Report, ReportOptions, settled
from assay.core.arguments import is_path, rivals_of, stated, take
from assay.core.arrays import ArrayLike
from assay.core.errors import InputError, a_few
from assay.core.units import UnitColumns, Units
from assay.readers.sources import Source
from assay.stats.evidence import Study
from assay.stats.options import Options
from assay.tasks.attention.layer import TOKEN_MASKS
from assay.tasks.attention.model import Heads, reduce_batch
from assay.tasks.attention.settings import AttentionSettings
from assay.tasks.attention.study import study

# Libraries disagree on what true means in these, so none is guessed at.
_MISNAMED_MASK = re.compile(r"(?i)(attn?|(key_)?pad(ding)?|key|src|causal)_?mask|att(n|ention)_?bias")


class Settings(TypedDict, total=False):
    """See `AttentionSettings`."""

    causal: bool
    window: int | Sequence[int | None] | None
    scale: float | None
    softcap: float | None
    metrics: Sequence[str] | None


class Inputs(UnitColumns, total=False):
    """What may come with a batch."""

    offset: int | None
    """The first query's position among the keys. With `causal` or `window`, the default is last."""
    attention_mask: ArrayLike
    """[batch, keys]: 1 for a token and 0 for padding."""
    query_mask: ArrayLike
    """[batch, queries], for cross-attention. Otherwise it follows from `attention_mask`."""
    mask: ArrayLike
    """Booleans that broadcast to [batch, heads, queries, keys], true where a query may attend."""
    bias: ArrayLike
    """Added to the logits, as ALiBi is. Minus infinity masks a key."""
    approx_q: ArrayLike
    """What an approximation uses in place of q, such as q quantised and scaled back."""
    approx_k: ArrayLike
    approx_v: ArrayLike
    approx_mask: ArrayLike
    """Like `mask`: the keys that a sparse approximation keeps."""
    approx_output: ArrayLike
    """[batch, heads, queries, dim]: what another attention kernel gave."""


class JobOptions(Settings, Inputs, ReportOptions, total=False):
    id: str | None
    """The file's array of ids."""


class Attention(Accumulator[Heads]):
    """Diagnoses heads a batch at a time. It keeps a few numbers for each sequence and head."""

    def __init__(self, **settings: Unpack[Settings]) -> None:
        super().__init__(AttentionSettings(**settings))

    def update(
        self, q: ArrayLike, k: ArrayLike = None, v: ArrayLike = None, **inputs: Unpack[Inputs]
    ) -> Self:
        """Each of q, k and v is [batch, heads, tokens, dim], or a list or dict of those by layer.

        q may instead be the path of an .npz or .safetensors file, whose arrays `by`, `group`, `weight` and
        `ids` may then name.
        """
        if unknown := inputs.keys() - Inputs.__annotations__.keys():
            raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
        given = stated({"k": k, "v": v, **inputs})
        if is_path(q):
            self._read(q, given)
        elif k is None:
            raise InputError("give k as well as q, or the path of a file that holds both")
        elif not (is_empty(q) and is_empty(k)):
            self._reduce({"q": q, **given})
        return self

    def _reduce(self, given: dict[str, Any]) -> None:
        columns = {name: given.pop(name, None) for name in UnitColumns.__annotations__}
        heads = reduce_batch(given, self.settings, given.get("offset"))
        self._keep(heads, Units.of(len(heads.columns["tokens"]), **columns))

    def _read(self, path: Source, given: dict[str, Any]) -> None:
        from assay.readers.tensors import by_role, open_tensors

        with open_tensors(path) as tensors:
            try:
                found = by_role(tensors) | {name: tensors[name] for name in TOKEN_MASKS if name in tensors}
                if not {"q", "k"} <= found.keys():
                    raise InputError(
                        f"name the arrays q, k and v, or like layers.0.q; they are {a_few(tensors, 12)}"
                    )
                if strays := [name for name in tensors if _MISNAMED_MASK.fullmatch(name)]:
                    raise InputError(
                        f"{strays[0]!r} would go unused; name it attention_mask (1 for a token, 0 for "
                        "padding), mask (true where a query may attend) or bias (added to the logits)"
                    )
                named = {
                    name: _stored(tensors, name, given[name])
                    for name in given.keys() & UnitColumns.__annotations__
                }
                self._reduce(found | given | named)
            except InputError as error:
                raise InputError(f"{path}: {error}") from None

    def _check_fits(self, batch: Heads, units: Units) -> None:
        super()._check_fits(batch, units)
        first = self._kept[0][0] if self._kept else batch
        if batch.names != first.names:
            raise InputError(
                f"batches differ in their layers or heads: {a_few(sorted({*batch.names} ^ {*first.names}))}"
            )
        if batch.columns.keys() != first.columns.keys():
            raise InputError(
                "batches differ in whether they have v, an offset or an approximation; make them alike"
            )

    def _study(self, batches: Sequence[Heads], units: Units, options: Options) -> Study:
        columns, units = gathered([batch.columns for batch in batches], units)
        return study(Heads(batches[0].layers, columns), units, self.settings)


def _stored(tensors: Mapping[str, Any], option: str, value: Any) -> Any:
    """An option that names the file's arrays becomes those arrays. Any other stays as it is."""
    listed = value if isinstance(value, list | tuple) and option in ("by", "group") else [value]
    if not all(isinstance(name, str) for name in listed) or (len(listed) > 1 and listed[0] not in tensors):
        return value
    names = [name for part in listed for name in ([part] if part in tensors else part.split(","))]
    if missing := [name for name in names if name not in tensors]:
        raise InputError(f"{option} names the array {missing[0]!r}, but there are only {a_few(tensors, 12)}")
    return {name: tensors[name] for name in names} if option in ("by", "group") else tensors[value]


def attention(
    q: ArrayLike,
    k: ArrayLike = None,
    v: ArrayLike = None,
    *,
    against: Any = None,
    **options: Unpack[JobOptions],
) -> Report:
    """Which heads are going wrong, from Q, K and V as `Attention.update` takes them.

    `against` is another model on the same sequences: a path, a tuple (q, k, v), or several by name.
    """
    rest: Any = dict(options)
    settings, inputs = take(rest, Settings), take(rest, Inputs) | stated({"ids": rest.pop("id", None)})
    if is_path(q):
        rest.setdefault("name", str(q))
    settled(rest)
    meter = Attention(**settings).update(q, k, v, **inputs)
    shared: Any = {name: value for name, value in inputs.items() if not name.startswith("approx")}
    rivals = {}
    for name, rival in rivals_of(against).items():
        if isinstance(rival, list):
            raise InputError(
                "against is a list, which could be layers; give a tuple (q, k, v), or several by name"
            )
        rivals[name] = Attention(**settings).update(
            *(rival if isinstance(rival, tuple) else [rival]), **shared
        )
    return meter.report(against=rivals, **rest)
