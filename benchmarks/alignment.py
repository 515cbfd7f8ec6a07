"""`align` on vectors derived from un_quadclass, scored on held-out pairs of the MUSE dictionary.

python benchmarks/alignment.py DATA WORK

Each language's vectors are a truncated SVD of positive PMI within five words, from about 350,000
words. The two corpora are translations of each other, which flatters the result.
"""

import sys
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import sets
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

import confliflow
from confliflow.files import short_hash
from confliflow.finetuning.align import read_dictionary, translate
from confliflow.tables import texts_of
from confliflow.tagged.sentence import WORD
from confliflow.word_vectors import WordVectors


def derive(texts: list[str]) -> WordVectors:
    tokens = [word for text in texts for word in WORD.findall(text.lower())]
    words = [word for word, count in Counter(tokens).most_common() if count >= 10]
    numbers = {word: number for number, word in enumerate(words)}
    ids = np.array([numbers[token] for token in tokens if token in numbers])
    left, right = (
        np.concatenate(side)
        for side in zip(*((ids[:-n], ids[n:]) for n in range(1, 6)), strict=True)
    )
    counts = sparse.coo_array((np.ones(len(left)), (left, right)), (len(words),) * 2).toarray()
    counts += counts.T
    expected = np.outer(counts.sum(1), counts.sum(0) ** 0.75) / (counts.sum(0) ** 0.75).sum()
    directions, sizes, _ = randomized_svd(
        np.log(np.maximum(counts / expected, 1)), 100, random_state=0
    )
    vectors = normalize(directions * np.sqrt(sizes))
    return WordVectors(words, normalize(vectors - vectors.mean(0)))


data, work = map(Path, sys.argv[1:])
for code in ("es", "en"):
    derive(texts_of(sets.whole("un-binary", data, code))).write(work / f"{code}.vec")
spanish, english = (WordVectors.read([work / f"{code}.vec"]) for code in ("es", "en"))
meanings, known = defaultdict(set), (set(spanish.words), set(english.words))
for ours, theirs in read_dictionary(data / "muse_dictionaries/en-es.dict"):
    if ours != theirs and ours in known[0] and theirs in known[1]:
        meanings[ours].add(theirs)
held_out = {word for word in meanings if short_hash(word) < "4"}
(work / "seeds.txt").write_text(
    "".join(f"{w} {t}\n" for w in meanings.keys() - held_out for t in meanings[w])
)
for name, dictionary in (("a dictionary", work / "seeds.txt"), ("identical strings", None)):
    tally = confliflow.align(
        work / "es.vec", work / "en.vec", work / "aligned.vec", dictionary=dictionary
    )
    found = translate(
        normalize(WordVectors.read([work / "aligned.vec"]).matrix), normalize(english.matrix)
    )
    right = [
        english.words[n] in meanings[w]
        for w, n in zip(spanish.words, found, strict=True)
        if w in held_out
    ]
    print(
        f"From {name} ({tally.figures['pairs']} pairs): precision at 1 is {np.mean(right):.3f} on {len(right)} words, among {len(english.words)}"
    )
