import numpy as np
import pytest
import torch
from transformers import AutoModelForMaskedLM

from confliflow.modeling.encoder import load_network
from confliflow.modeling.hardware import device
from confliflow.modeling.windows import Windows
from confliflow.pretraining import objective
from confliflow.pretraining.masking import UNMASKED, Masker
from tests.kit import prose


@pytest.mark.parametrize("words_at_once", [100, 10_000])
def test_the_loss_and_its_gradients_equal_those_of_transformers(
    any_encoder, monkeypatch, words_at_once
):
    monkeypatch.setitem(objective.WORDS_AT_ONCE, device().type, words_at_once)
    windows, random = Windows.load(any_encoder, 512), np.random.default_rng(0)
    blocks = [
        Masker(windows.tokenizer)(b, random) for text in windows([prose(1), "Cali"]) for b in text
    ]
    ours = load_network(any_encoder, AutoModelForMaskedLM).eval()
    (loss,) = objective.losses(ours, blocks)
    loss.backward()

    plain = AutoModelForMaskedLM.from_pretrained(any_encoder).eval().to(device())

    def padded(rows, value):
        return torch.nn.utils.rnn.pad_sequence(
            [torch.tensor(r).long() for r in rows], True, value
        ).to(device())

    shown, answers = zip(*blocks, strict=True)
    real = padded(map(np.ones_like, shown), 0)
    expected = plain(
        padded(shown, plain.config.pad_token_id), real, labels=padded(answers, UNMASKED)
    ).loss
    expected.backward()
    torch.testing.assert_close(loss, expected)
    for (name, weight), other in zip(ours.named_parameters(), plain.parameters(), strict=True):
        torch.testing.assert_close(weight.grad, other.grad, atol=1e-5, rtol=1e-3, msg=name)


def test_masking_has_berts_proportions_and_spares_the_ends(tiny):
    tokenizer = Windows.load(tiny, 512).tokenizer
    block = np.full(20_002, 50, np.int32)
    shown, answers = Masker(tokenizer)(block, np.random.default_rng(0))
    hidden = answers != UNMASKED
    assert hidden.sum() == 3000 and not hidden[[0, -1]].any()
    assert (shown[~hidden] == 50).all()
    assert np.mean(shown[hidden] == tokenizer.mask_token_id) == pytest.approx(0.8, abs=0.03)
    assert np.mean(shown[hidden] == 50) == pytest.approx(0.1, abs=0.02)


def test_whole_word_masking_hides_all_of_a_word_or_none(any_encoder):
    windows = Windows.load(any_encoder, 512)
    encoded = windows.tokenizer("xyz casa qwrt pueblo zzkk calle " * 5)
    words = np.array(encoded.word_ids(), float)
    mask = Masker(windows.tokenizer, whole_words=True)
    for seed in range(20):
        hidden = mask(np.array(encoded["input_ids"]), np.random.default_rng(seed))[1] != UNMASKED
        assert hidden.any() and not set(words[hidden]) & set(words[~hidden])
