import pytest
import torch
from transformers import AutoModel

from confliflow.modeling.adapters import ProjectedAttention, SqueezeExcite, pooled_states
from confliflow.modeling.encoder import layers_of, load_network
from confliflow.modeling.hardware import device
from confliflow.modeling.packing import pack
from tests.kit import prose, sequences_of

TEXTS = ["Hubo disparos.", prose(1, 20), "Cali", prose(2, 10)]


def before_norm(layer, states, **more):
    with layer.closing_norm.register_forward_hook(lambda _, given, __: given[0]):
        return layer.whole(states, **more).clone()


def by_hand(model, change):
    """Eq. 2, one text at a time, on transformers' own layers."""
    plain, pooled = AutoModel.from_pretrained(model).eval().to(device()), []
    for sequence in sequences_of(model, TEXTS):
        states = plain.embeddings(torch.tensor(sequence, device=device()).long()[None])
        for number, layer in enumerate(layers_of(plain)):
            states = layer.closing_norm(before_norm(layer, states) + change(number, states[0]))
        pooled.append(states[0, 0])
    return torch.stack(pooled)


def fast(model, adapters, listeners=0):
    batch = pack(sequences_of(model, TEXTS), device(), listeners)
    return pooled_states(load_network(model).eval(), adapters, batch)


def gate(adapter, layer, tokens):
    squeezed = torch.relu(adapter.reduce[layer].weight @ tokens.mean(0))
    return torch.sigmoid(adapter.expand[layer].weight @ squeezed)


def test_se_adapters_follow_equations_2_and_4_to_6(any_encoder):
    adapter = SqueezeExcite(48, 2).to(device())

    def change(layer, tokens):
        added = torch.zeros_like(tokens)
        added[0] = gate(adapter, layer, tokens) * tokens[0]
        return added

    expected = by_hand(any_encoder, change)
    torch.testing.assert_close(fast(any_encoder, [adapter])[:, 0], expected, atol=1e-5, rtol=0)


def test_pal_adapters_follow_equations_2_and_3(any_encoder):
    adapter = ProjectedAttention(48, 2).to(device())
    torch.nn.init.normal_(adapter.up.weight, std=0.3)

    def change(layer, tokens):
        narrow = tokens @ adapter.down.weight.T
        query, key, value = (narrow @ w.T for w in adapter.query_key_value[layer].weight.chunk(3))
        heads = zip(*(part.chunk(6, dim=1) for part in (query, key, value)), strict=True)
        mixed = [(q @ k.T / 34**0.5).softmax(1) @ v for q, k, v in heads]
        return torch.cat(mixed, 1) @ adapter.up.weight.T

    expected = by_hand(any_encoder, change)
    torch.testing.assert_close(fast(any_encoder, [adapter])[:, 0], expected, atol=1e-4, rtol=0)


def test_in_one_pass_each_component_has_a_pooled_token_that_only_listens(any_encoder):
    adapters = [SqueezeExcite(48, 2).to(device()) for _ in range(3)]
    plain, expected = AutoModel.from_pretrained(any_encoder).eval().to(device()), []
    for sequence in sequences_of(any_encoder, TEXTS):
        text = plain.embeddings(torch.tensor(sequence, device=device()).long()[None])
        states = torch.cat([text[:, [0, 0, 0]], text], 1)
        heard = (torch.arange(states.shape[1], device=device()) >= 3).view(1, 1, 1, -1)
        for number, layer in enumerate(layers_of(plain)):
            summed = before_norm(layer, states, attention_mask=heard)
            for own, adapter in enumerate(adapters):
                summed[0, own] += gate(adapter, number, states[0, 3:]) * states[0, own]
            states = layer.closing_norm(summed)
        expected.append(states[0, :3])
    together = fast(any_encoder, adapters, 3)
    torch.testing.assert_close(together, torch.stack(expected), atol=1e-5, rtol=0)
    alone = fast(any_encoder, adapters[1:2], 1)
    torch.testing.assert_close(together[:, 1], alone[:, 0], atol=1e-5, rtol=0)


@pytest.mark.parametrize(("width", "layers"), [(768, 12), (768, 6), (384, 12)])
def test_the_added_weights_are_those_of_equations_7_and_8(width, layers):
    def count(adapter):
        return sum(weight.numel() for weight in adapter.parameters())

    assert count(ProjectedAttention(width, layers)) == 2 * width * 204 + layers * 3 * 204**2
    assert count(SqueezeExcite(width, layers)) == layers * 2 * width * (width // 18)
