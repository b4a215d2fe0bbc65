import numpy as np
import pytest
import torch

from benchmarks.saliency import pooled_ppa
from vision import saliency
from vision.saliency import faults
from vision.saliency.analysis import analyse, loss_values, zones_of


def test_worked_case():
    masks, logits = torch.zeros(1, 1, 64, 64), torch.full((1, 1, 64, 64), -4.0)
    masks[..., 16:48, 16:48], logits[..., 18:46, 18:46] = 1, 4
    assert saliency.bce_loss(logits, masks).item() == pytest.approx(0.252525, abs=2e-6)
    assert saliency.wbce_loss(logits, masks).item() == pytest.approx(0.465979, abs=2e-6)
    assert saliency.wiou_loss(logits, masks).item() == pytest.approx(0.322755, abs=2e-6)
    assert saliency.ppa_loss(logits, masks.bool()).item() == pytest.approx(0.788734, abs=4e-6)


def test_weights_at_an_edge_a_lone_pixel_and_a_corner():
    masks = torch.zeros(3, 1, 64, 64)
    masks[0, :, :, 32:], masks[1, :, 32, 32], masks[2] = 1, 1, 1
    weights = saliency.pixel_weights(masks)[:, 0]
    found = [weights[0, 32, 32].item(), weights[1, 32, 32].item(), weights[2, 0, 0].item()]
    assert found == pytest.approx([3.419, 5.995, 4.668], abs=1e-3)


def test_an_empty_mask():
    logits, masks = torch.full((1, 1, 352, 352), 0.001).logit(), torch.zeros(1, 1, 352, 352)
    assert saliency.bce_loss(logits, masks).item() == pytest.approx(0.001, abs=1e-5)
    assert saliency.wiou_loss(logits, masks).item() == pytest.approx(0.992, abs=1e-3)


@pytest.mark.parametrize("shape", [(5, 1, 40, 57), (1, 1, 1, 1), (2, 1, 3, 90)])
@pytest.mark.parametrize("released", [False, True])
def test_values_and_gradients_match_the_pooled_form(shape, released, monkeypatch):
    monkeypatch.setattr("vision.saliency.losses._CACHED_PIXELS", 5000)  # several uneven parts
    torch.manual_seed(0)
    logits = torch.randn(shape, dtype=torch.float64).mul(5).round().requires_grad_()  # some are 0
    masks = torch.rand(shape, dtype=torch.float64).requires_grad_()
    ours = (saliency.released_ppa_loss if released else saliency.ppa_loss)(logits, masks)
    theirs = pooled_ppa(logits, masks, weighted_bce=not released)
    torch.testing.assert_close(ours, theirs)
    gradients = [torch.autograd.grad(loss, (logits, masks)) for loss in (ours, theirs)]
    torch.testing.assert_close(*gradients)


def test_extreme_and_half_precision_logits_stay_finite():
    logits = torch.tensor([-6e4, 6e4], dtype=torch.float16).repeat(1, 1, 300, 150)
    assert saliency.ppa_loss(logits, torch.ones(1, 1, 300, 300)).isfinite()


def test_shapes_that_would_broadcast_are_refused():
    with pytest.raises(ValueError, match=r"\[B, 1, H, W\]"):
        saliency.ppa_loss(torch.zeros(2, 1, 8, 8), torch.zeros(2, 8, 8))


def test_loss_maps_add_up_to_their_loss_and_gradients_match_the_pooled_form():
    mask = faults.SHAPES["Balloon"]()[::4, ::4]
    logits = np.random.default_rng(0).normal(0, 3, mask.shape).astype(np.float32)
    analysis = analyse(logits, mask)
    for name, loss in analysis.losses.items():
        assert loss.loss_map.mean() == pytest.approx(loss.value, rel=1e-4), name
        assert sum(loss.gradient_shares(zones_of(mask)).values()) == pytest.approx(1)
    leaf = torch.tensor(logits)[None, None].requires_grad_()
    pooled_ppa(leaf, torch.tensor(mask).float()[None, None]).backward()
    expected = leaf.grad[0, 0].numpy() * mask.size
    np.testing.assert_allclose(analysis.losses["ppa"].gradient, expected, atol=1e-4)


@pytest.mark.parametrize("shape", faults.SHAPES)
@pytest.mark.parametrize("name", faults.FAULTS)
def test_a_fault_of_size_zero_is_no_fault(shape, name):
    mask = faults.SHAPES[shape]()
    assert (faults.FAULTS[name].apply(mask, 0) == mask).all()


def test_losing_thin_parts_takes_the_string_and_leaves_the_balloon():
    mask = faults.SHAPES["Balloon"]()
    kept = faults.FAULTS["thin"].apply(mask, 12)
    assert not kept[220:].any() and kept[:200].sum() > 0.999 * mask[:200].sum()


def test_bce_cannot_tell_equal_counts_of_errors_apart():
    mask = faults.SHAPES["Star"]()
    predictions = faults.same_count_of_errors(mask, 2000).values()
    values = [loss_values(faults.with_confidence(p, 0.99), mask) for p in predictions]
    assert np.ptp([value["bce"] for value in values]) < 1e-6
    assert np.ptp([value["wiou"] for value in values]) > 0.01
