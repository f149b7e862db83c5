"""Each loss against PyTorch, SciPy or scikit-learn, or against worked values where they lack it."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import jensenshannon
from scipy.special import expit, rel_entr, softmax
from sklearn import metrics
from support import need, torch_devices

from assay import losses

torch = need("torch")
F = torch.nn.functional
DEVICES = torch_devices()

randoms = st.integers(0, 2**32 - 1).map(np.random.default_rng)
rows, classes = st.integers(1, 60), st.integers(2, 40)
spreads = st.sampled_from([0.1, 3, 10_000])
smoothings = st.sampled_from([0, 0.1, 1])
reductions = st.sampled_from(["mean", "sum", "none"])


def agree(ours, theirs):
    assert np.isfinite(ours).all()
    np.testing.assert_allclose(ours, np.asarray(theirs), rtol=1e-9, atol=1e-12)


@given(randoms, rows, classes, spreads, smoothings, st.booleans(), reductions)
def test_cross_entropy(random, rows, classes, spread, smoothing, weighted, reduction):
    logits, truth = random.normal(0, spread, (rows, classes, 3)), random.integers(0, classes, (rows, 3))
    truth[1::3, 1] = 255
    weight = random.uniform(0.1, 2, classes) if weighted else None
    options = {"label_smoothing": smoothing, "ignore_index": 255, "reduction": reduction}
    theirs = F.cross_entropy(
        torch.tensor(logits), torch.tensor(truth), torch.tensor(weight) if weighted else None, **options
    )
    options |= {"class_axis": 1, "class_weight": weight}
    agree(losses.cross_entropy(truth, logits=logits, **options), theirs)
    if spread < 1:
        agree(losses.cross_entropy(truth, probabilities=softmax(logits, 1), **options), theirs)


@given(randoms, rows, classes, spreads, smoothings)
def test_cross_entropy_of_soft_truth(random, rows, classes, spread, smoothing):
    logits, truth = random.normal(0, spread, (rows, classes)), random.dirichlet(np.ones(classes), rows)
    weight = random.uniform(0, 2, classes)
    theirs = F.cross_entropy(*map(torch.tensor, (logits, truth, weight)), label_smoothing=smoothing)
    agree(losses.cross_entropy(truth, logits=logits, class_weight=weight, label_smoothing=smoothing), theirs)


@given(randoms, rows, classes)
def test_cross_entropy_of_probabilities_is_log_loss(random, rows, classes):
    names = [f"class {number:02}" for number in range(classes)]
    truth, probabilities = random.choice(names, rows), random.dirichlet(np.ones(classes), rows)
    weight = random.uniform(0.1, 3, rows)
    ours = losses.cross_entropy(
        truth, probabilities=probabilities[:, ::-1], labels=names[::-1], weight=weight
    )
    agree(ours, metrics.log_loss(truth, probabilities, labels=names, sample_weight=weight))


@given(randoms, rows, classes)
def test_perplexity_is_of_the_token_mean(random, rows, classes):
    logits, truth = random.normal(0, 2, (rows, 7, classes)), random.integers(0, classes, (rows, 7))
    truth[np.arange(7) > random.integers(0, 7, (rows, 1))] = -100
    theirs = F.cross_entropy(torch.tensor(logits).flatten(0, 1), torch.tensor(truth).flatten()).exp()
    agree(losses.perplexity(truth, logits=logits), theirs)


@given(randoms, rows, spreads, st.booleans(), st.sampled_from([1, 3.5]), smoothings, reductions)
def test_binary_cross_entropy(random, rows, spread, soft, pos_weight, smoothing, reduction):
    logits, truth = random.normal(0, spread, (rows, 4)), random.random((rows, 4))
    truth = truth if soft else truth.round()
    target = torch.tensor(truth * (1 - smoothing) + smoothing / 2)
    theirs = F.binary_cross_entropy_with_logits(
        torch.tensor(logits), target, pos_weight=torch.tensor(pos_weight), reduction=reduction
    )
    options = {"pos_weight": pos_weight, "label_smoothing": smoothing, "reduction": reduction}
    # At such logits PyTorch's own sum of large terms loses the last digits.
    np.testing.assert_allclose(
        losses.binary_cross_entropy(truth, logits=logits, **options), theirs, 1e-9, 1e-10
    )
    if spread < 1:
        agree(losses.binary_cross_entropy(truth, probabilities=expit(logits), **options), theirs)


@given(randoms, rows, smoothings)
def test_weighted_binary_cross_entropy_is_that_of_two_classes(random, rows, smoothing):
    logits, truth = random.normal(0, 3, rows), random.integers(0, 2, rows)
    truth[1::4] = -100
    both, weight = torch.tensor(np.c_[np.zeros(rows), logits]), random.uniform(0.1, 2, 2)
    theirs = F.cross_entropy(both, torch.tensor(truth), torch.tensor(weight), label_smoothing=smoothing)
    agree(
        losses.binary_cross_entropy(truth, logits=logits, class_weight=weight, label_smoothing=smoothing),
        theirs,
    )


@given(randoms, rows, spreads, st.sampled_from([0, 0.5, 2]))
def test_focal_scales_pytorchs_cross_entropy(random, rows, spread, gamma):
    logits, truth = random.normal(0, spread, (rows, 5)), random.integers(0, 5, rows)
    plain = F.cross_entropy(torch.tensor(logits), torch.tensor(truth), reduction="none")
    agree(losses.focal(truth, logits=logits, gamma=gamma), (plain * (-torch.expm1(-plain)) ** gamma).mean())
    flags = np.eye(5)[truth]
    plain = F.binary_cross_entropy_with_logits(
        torch.tensor(logits), torch.tensor(flags), reduction="none"
    ).numpy()
    theirs = np.where(flags, 0.25, 0.75) * (-np.expm1(-plain)) ** gamma * plain
    agree(losses.focal(flags, logits=logits, gamma=gamma), theirs.mean())


def test_focal_by_hand():
    each = losses.focal([1, 0], probabilities=[0.9, 0.9], reduction="none")
    agree(each, [0.25 * 0.01 * -math.log(0.9), 0.75 * 0.81 * -math.log(0.1)])
    agree(losses.focal([1], probabilities=[0.5], alpha=None), math.log(2) / 4)


@given(randoms, st.integers(3, 60), st.integers(3, 9))
def test_hinge(random, rows, classes):
    truth, scores = random.integers(0, classes, rows), random.normal(0, 2, (rows, classes))
    truth[:3] = 0, 1, 2
    agree(losses.hinge(truth, scores), metrics.hinge_loss(truth, scores, labels=range(classes)))
    signs = truth % 2 * 2 - 1
    agree(losses.hinge(signs, scores[:, 0]), metrics.hinge_loss(signs, scores[:, 0]))


@given(randoms, rows, classes, spreads)
def test_divergences(random, rows, classes, spread):
    truth = random.random((rows, classes)) * (np.arange(classes) % 3 != 1)
    truth /= truth.sum(axis=1, keepdims=True)
    logits = random.normal(0, spread, (rows, classes))
    other = softmax(logits, 1)
    theirs = F.kl_div(torch.tensor(logits).log_softmax(1), torch.tensor(truth), reduction="batchmean")
    agree(losses.kl_divergence(truth, logits=logits), theirs)
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(
            losses.kl_divergence(truth, probabilities=other, reduction="none"),
            rel_entr(truth, other).sum(1),
            1e-9,
        )
    other[other < 1e-300] = 0
    for given_as in ({"logits": logits}, {"probabilities": other}):
        agree(
            losses.jensen_shannon(truth, reduction="none", **given_as),
            jensenshannon(truth, other, axis=1) ** 2,
        )


@given(randoms, st.sampled_from([(1,), (50,), (50, 3), (200_000,)]), st.floats(0.01, 0.99))
def test_regression(random, shape, share):
    truth, pred, weight = (
        random.normal(0, 2, shape),
        random.normal(0, 2, shape),
        random.uniform(0.1, 1, shape[0]),
    )
    agree(
        losses.mse(truth, pred, weight=weight), metrics.mean_squared_error(truth, pred, sample_weight=weight)
    )
    agree(losses.rmse(truth, pred), F.mse_loss(torch.tensor(pred), torch.tensor(truth)).sqrt())
    agree(losses.mae(truth, pred), metrics.mean_absolute_error(truth, pred))
    agree(losses.pinball(truth, pred, quantile=share), metrics.mean_pinball_loss(truth, pred, alpha=share))
    theirs = F.huber_loss(torch.tensor(pred), torch.tensor(truth), delta=3 * share, reduction="none")
    agree(losses.huber(truth, pred, delta=3 * share, reduction="none"), theirs)


def test_overlap_losses_by_hand():
    # TP 1.4, FP 0.3 and FN 0.6.
    truth, soft = [1, 1, 0, 0], [0.8, 0.6, 0.3, 0]
    agree(losses.soft_dice(truth, probabilities=soft), 1 - 2.8 / 3.7)
    agree(losses.soft_dice(truth, probabilities=soft, smooth=1), 1 - 3.8 / 4.7)
    agree(losses.tversky(truth, probabilities=soft, smooth=1), 1 - 2.4 / (2.4 + 0.3 * 0.3 + 0.7 * 0.6))
    agree(losses.soft_dice([truth, [0] * 4], probabilities=[soft, [0] * 4]), 1 - 2.8 / 3.7)
    agree(losses.soft_dice([*truth, -100], probabilities=[*soft, 1]), 1 - 2.8 / 3.7)
    agree(losses.soft_dice(truth, logits=[10_000, -10_000, -10_000, -10_000]), 1 / 3)


@given(randoms)
def test_soft_dice_of_hard_masks_is_one_minus_f1(random):
    truth, pred = random.integers(0, 3, (2, 4, 9, 8))
    theirs = [
        1 - metrics.f1_score(t.ravel(), p.ravel(), average="macro") for t, p in zip(truth, pred, strict=True)
    ]
    hot_truth, hot = np.moveaxis(np.eye(3)[[truth, pred]], -1, 2)
    agree(losses.soft_dice(truth, logits=hot * 10_000, class_axis=1, reduction="none"), theirs)
    agree(losses.soft_dice(hot_truth, probabilities=hot, class_axis=1, reduction="none"), theirs)


def test_box_losses_by_hand():
    truth, pred = [[0, 0, 2, 2], [0, 0, 1, 1], [3, 3, 3, 3]], [[1, 1, 5, 3], [2, 0, 3, 1], [3, 3, 3, 3]]
    aspect = 4 / math.pi**2 * (math.atan(2) - math.atan(1)) ** 2
    expected = {
        losses.iou_loss: [10 / 11, 1, 1],
        losses.giou_loss: [10 / 11 + 4 / 15, 1 + 1 / 3, 1],
        losses.diou_loss: [10 / 11 + 5 / 34, 1 + 4 / 10, 1],
        losses.ciou_loss: [10 / 11 + 5 / 34 + aspect**2 / (10 / 11 + aspect), 1 + 4 / 10, 1],
    }
    for loss, values in expected.items():
        agree(loss(truth, pred, reduction="none"), values)
        agree(loss([[0, 0, 2, 2]], [[1, 1, 4, 2]], box_format="xywh"), values[0])
        assert loss(pred[:2], pred[:2]) == 0


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
@pytest.mark.parametrize("smoothing", [0, 0.1])
def test_tensors_that_need_gradients(device, dtype, smoothing):
    generator = torch.Generator().manual_seed(0)
    logits = (3 * torch.randn(20, 30, 4, generator=generator)).to(device, dtype).requires_grad_()
    truth, weight = torch.randint(30, (20, 4), generator=generator).to(device), np.linspace(1, 2, 30)
    truth[0] = -100
    theirs = F.cross_entropy(
        logits.double(), truth, torch.tensor(weight, device=device), label_smoothing=smoothing
    )
    ours = losses.cross_entropy(
        truth, logits=logits, class_axis=1, class_weight=weight, label_smoothing=smoothing
    )
    assert ours == pytest.approx(theirs.item(), rel=1e-12 if dtype == torch.float64 else 1e-6)
    assert losses.mae(logits * 0, logits) == pytest.approx(logits.double().abs().mean().item(), rel=1e-12)


@pytest.mark.parametrize(("kind", "tolerance"), [("f4", 2e-7), ("f8", 1e-12)])
def test_dice_of_logits_is_that_of_their_sigmoid(kind, tolerance):
    random = np.random.default_rng(0)
    truth, logits = random.random((3, 37, 41)) < 0.3, 9 * random.standard_normal((3, 37, 82), kind)[..., ::2]
    expected = losses.tversky(truth, probabilities=1 / (1 + np.exp(-logits.astype("f8"))), reduction="none")
    assert losses.tversky(truth, logits=logits, reduction="none") == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize("kind", ["f4", "f8"])
def test_an_empty_mask_counts_however_sure_its_logits_are(kind):
    truth = np.array([[True] * 4, [False] * 4])
    assert losses.soft_dice(truth, logits=np.where(truth, 90, -90).astype(kind)) == 0.5
