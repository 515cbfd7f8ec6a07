import pytest
import torch

from confliflow.modeling.encoder import encode, layers_of, load_network
from confliflow.modeling.hardware import has_fast_int8
from confliflow.modeling.int8 import quantize
from confliflow.modeling.packing import pack
from confliflow.modeling.windows import Windows
from tests.kit import prose, sequences_of

pytestmark = pytest.mark.skipif(not has_fast_int8(), reason="needs a CPU with VNNI")


@torch.no_grad()
def test_int8_stays_near_fp32_despite_a_huge_channel_and_can_be_undone(any_encoder):
    encoder = load_network(any_encoder).eval()
    layers_of(encoder)[0].middle_norm.bias[5] = 40
    batch = pack(sequences_of(any_encoder, [prose(1, 40)]))
    exact = encode(encoder, batch)
    with quantize(encoder, Windows.load(any_encoder, 64)):
        rough = encode(encoder, batch).float()
    assert 0 < (rough - exact).norm() < 0.05 * (exact - exact.mean(0)).norm()
    assert torch.equal(encode(encoder, batch), exact)


@torch.no_grad()
def test_a_text_has_exactly_the_same_states_whatever_its_neighbours(tiny):
    encoder, sequences = (
        load_network(tiny).eval(),
        sequences_of(tiny, [prose(n, 20) for n in range(9)]),
    )
    quantize(encoder, Windows.load(tiny, 64))
    alone = encode(encoder, pack(sequences[:1]))[: len(sequences[0])]
    assert torch.equal(
        encode(encoder, pack(sequences[::-1]))[: sum(map(len, sequences))][-len(alone) :], alone
    )
