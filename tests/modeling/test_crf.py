from itertools import product

import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from confliflow.modeling.crf import Crf

TAGS = ["O", "B-a", "I-a", "B-b", "I-b"]
lengths_and_seed = given(st.lists(st.integers(1, 4), min_size=1, max_size=3), st.integers(0, 999))


def is_valid(path):
    names = ["O", *(TAGS[tag] for tag in path)]
    return all(tag[0] != "I" or tag[2:] == names[n][2:] for n, tag in enumerate(names[1:]))


def random_crf(lengths, seed):
    torch.manual_seed(seed)
    crf = Crf(2)
    for weight in crf.parameters():
        torch.nn.init.normal_(weight)
    return crf, (3 * torch.randn(sum(lengths), 5)).requires_grad_()


def every_path(crf, emissions):
    paths = list(filter(is_valid, product(range(5), repeat=len(emissions))))
    tags = torch.tensor(paths)
    scores = emissions.T.gather(0, tags).sum(1) + crf.transitions[tags[:, :-1], tags[:, 1:]].sum(1)
    return paths, scores + crf.transitions[-1, tags[:, 0]] + crf.endings[tags[:, -1]]


@lengths_and_seed
def test_the_likelihood_and_its_gradients_equal_brute_force(lengths, seed):
    crf, emissions = random_crf(lengths, seed)
    expected, gold = 0, []
    for own in emissions.split(lengths):
        paths, scores = every_path(crf, own)
        gold += paths[seed % len(paths)]
        expected = expected + scores.logsumexp(0) - scores[seed % len(paths)]
    loss = crf.negative_log_likelihood(emissions, torch.tensor(gold), lengths)
    torch.testing.assert_close(loss, expected, atol=1e-4, rtol=0)
    leaves = [emissions, *crf.parameters()]
    gradients = (torch.autograd.grad(each, leaves) for each in (loss, expected))
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=0)


@lengths_and_seed
def test_decoding_finds_the_best_valid_path(lengths, seed):
    crf, emissions = random_crf(lengths, seed)
    best = [
        paths[scores.argmax()]
        for paths, scores in (every_path(crf, e) for e in emissions.split(lengths))
    ]
    assert crf.decode(emissions.detach().numpy(), lengths).tolist() == [t for p in best for t in p]


def test_an_invalid_sequence_is_never_emitted_however_much_it_is_wanted():
    emissions = np.random.default_rng(0).normal(size=(5000, 5)).astype(np.float32)
    emissions[::2, 2] += 1000
    emissions[1::2, 4] += 1000
    assert is_valid(Crf(2).decode(emissions, [5000]))
    loss = Crf(2).negative_log_likelihood(torch.tensor(emissions), torch.zeros(5000).long(), [5000])
    assert loss.isfinite()
