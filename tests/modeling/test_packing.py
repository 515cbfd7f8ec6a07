import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoModel

from confliflow.modeling.encoder import ByteDropout, encode, load_network
from confliflow.modeling.hardware import device, has_fast_bf16
from confliflow.modeling.packing import by_tokens, pack
from tests.kit import prose, sequences_of

TEXTS = ["Hubo disparos.", prose(1, 20), "Cali", prose(2, 10)]
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def padded_states(model, sequences):
    plain = AutoModel.from_pretrained(model, attn_implementation="eager").eval().to(device())
    rows = [torch.tensor(sequence, device=device()).long() for sequence in sequences]
    ids = torch.nn.utils.rnn.pad_sequence(rows, True, plain.config.pad_token_id)
    real = ids != plain.config.pad_token_id
    return plain(ids, attention_mask=real).last_hidden_state[real]


def test_the_packed_pass_equals_the_padded_one(any_encoder):
    sequences, encoder = sequences_of(any_encoder, TEXTS), load_network(any_encoder).eval()
    batch, expected = pack(sequences, device()), padded_states(any_encoder, sequences)
    torch.testing.assert_close(
        encode(encoder, batch)[: batch.real_tokens], expected, atol=1e-5, rtol=0
    )
    torch.testing.assert_close(
        encode(encoder, batch, batch.starts), expected[batch.starts], atol=1e-5, rtol=0
    )


@needs_cuda
def test_the_variable_length_kernel_equals_the_padded_pass(any_encoder):
    if not has_fast_bf16():
        pytest.skip("needs bf16")
    sequences, encoder = sequences_of(any_encoder, TEXTS), load_network(any_encoder).eval()
    batch = pack(sequences, device())
    with torch.autocast("cuda", torch.bfloat16):
        states = encode(encoder, batch)[: batch.real_tokens].float()
    torch.testing.assert_close(states, padded_states(any_encoder, sequences), atol=0.15, rtol=0)
    states.square().sum().backward()
    assert all(weight.grad.isfinite().all() for weight in encoder.parameters())


@needs_cuda
def test_listeners_hear_the_same_in_the_variable_length_kernel(any_encoder):
    batch, encoder = (
        pack(sequences_of(any_encoder, TEXTS), device(), 3),
        load_network(any_encoder).eval(),
    )
    with torch.autocast("cuda", torch.bfloat16):
        states = encode(encoder, batch)[: batch.real_tokens].float()
    torch.testing.assert_close(
        states, encode(encoder, batch)[: batch.real_tokens], atol=0.15, rtol=0
    )


def test_listeners_are_left_out_of_the_keys():
    places, bounds = pack([np.arange(2), np.arange(3)], listeners=2).heard
    assert (places[:6].tolist(), bounds.tolist()) == ([2, 3, 6, 7, 8, 9], [0, 2, 5, 60])


def test_dropout_drops_its_share_and_keeps_the_mean():
    torch.manual_seed(0)
    dropped = ByteDropout(0.1)(torch.ones(301, 333))
    assert (dropped == 0).float().mean() == pytest.approx(0.1, abs=0.005)
    assert dropped.mean() == pytest.approx(1, abs=0.005)


@given(st.lists(st.integers(1, 30)), st.integers(1, 60))
def test_batches_cover_everything_in_order_within_the_budget(lengths, budget):
    runs = [lengths[run] for run in by_tokens(lengths, budget)]
    assert [length for run in runs for length in run] == lengths
    assert all(sum(run) <= budget or len(run) == 1 for run in runs)
