import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoModel

from confliflow.modeling.adapters import SqueezeExcite, pooled_states
from confliflow.modeling.encoder import Windows, encode, layers_of, load_network
from confliflow.modeling.hardware import device, has_fast_bf16
from confliflow.modeling.packing import by_tokens, pack
from tests.kit import prose

TEXTS = ["Hubo disparos.", prose(1, 20), "Cali", prose(2, 10)]
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def sequences_of(model):
    return [window for text in Windows.load(model, 512)(TEXTS) for window in text]


def padded_states(model, sequences):
    plain = AutoModel.from_pretrained(model, attn_implementation="eager").eval().to(device())
    rows = [torch.tensor(sequence, device=device()).long() for sequence in sequences]
    ids = torch.nn.utils.rnn.pad_sequence(rows, True, plain.config.pad_token_id)
    real = ids != plain.config.pad_token_id
    return plain(ids, attention_mask=real).last_hidden_state[real]


def test_the_packed_pass_equals_the_padded_one(any_encoder):
    sequences, encoder = sequences_of(any_encoder), load_network(any_encoder).eval()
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
    sequences, encoder = sequences_of(any_encoder), load_network(any_encoder).eval()
    batch = pack(sequences, device())
    with torch.autocast("cuda", torch.bfloat16):
        states = encode(encoder, batch)[: batch.real_tokens].float()
    torch.testing.assert_close(states, padded_states(any_encoder, sequences), atol=0.15, rtol=0)
    states.square().sum().backward()
    assert all(weight.grad.isfinite().all() for weight in encoder.parameters())


def test_se_adapters_follow_equations_2_and_4_to_6(any_encoder):
    sequences, encoder = sequences_of(any_encoder), load_network(any_encoder).eval()
    adapters = torch.nn.ModuleList(SqueezeExcite(48) for _ in range(2)).to(device())
    plain = AutoModel.from_pretrained(any_encoder).eval().to(device())
    expected = []
    for sequence in sequences:
        states = plain.embeddings(torch.tensor(sequence, device=device()).long()[None])
        for layer, adapter in zip(layers_of(plain), adapters, strict=True):
            norm = layer.closing_norm
            with norm.register_forward_hook(lambda _, given, __: given[0]):
                before_norm = layer.whole(states).clone()
            squeezed = torch.relu(adapter.reduce.weight @ states[0].mean(0))
            before_norm[0, 0] += torch.sigmoid(adapter.expand.weight @ squeezed) * states[0, 0]
            states = norm(before_norm)
        expected.append(states[0, 0])
    pooled = pooled_states(encoder, adapters, pack(sequences, device()))
    torch.testing.assert_close(pooled, torch.stack(expected), atol=1e-5, rtol=0)


def test_an_se_adapter_has_the_weights_of_equation_8():
    assert sum(weight.numel() for weight in SqueezeExcite(768).parameters()) == 2 * 768 * (
        768 // 18
    )


def test_windows_are_well_formed_and_cover_a_long_text(any_encoder):
    windows, text = Windows.load(any_encoder, 512), prose(1, 1300)
    (parts,), tokenizer = windows([text]), windows.tokenizer
    assert {(p[0], p[-1]) for p in parts} == {(tokenizer.cls_token_id, tokenizer.sep_token_id)}
    assert max(map(len, parts)) <= 66
    assert np.concatenate([p[1:-1] for p in parts]).tolist() == tokenizer(text)["input_ids"][1:-1]


def test_a_special_token_in_an_article_is_only_text(tiny):
    windows = Windows.load(tiny, 512)
    assert windows.tokenizer.mask_token_id not in windows(["a [MASK] b"])[0][0]


@given(st.lists(st.integers(1, 30)), st.integers(1, 60))
def test_batches_cover_everything_in_order_within_the_budget(lengths, budget):
    runs = [lengths[run] for run in by_tokens(lengths, budget)]
    assert [length for run in runs for length in run] == lengths
    assert all(sum(run) <= budget or len(run) == 1 for run in runs)
