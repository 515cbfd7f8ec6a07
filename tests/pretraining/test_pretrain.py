import os
import signal
import socket
import subprocess
import sys

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoModelForMaskedLM, AutoTokenizer, pipeline

from confliflow import ConfliflowError, pretrain
from confliflow.modeling.windows import Windows
from confliflow.pretraining.blocks import Blocks, tokenize
from confliflow.settings import PretrainSettings
from confliflow.tables import read_tables
from tests.kit import build_encoder, command, killed_before_renaming, prose, save

CHECKPOINT_EVERY_STEP = "import confliflow.modeling.loop as loop; loop.CHECKPOINT_SECONDS = 0"


def weights(folder):
    return load_file(folder / "model.safetensors")


def test_the_loss_falls_and_the_result_is_a_plain_transformers_model(any_encoder, briefs, tmp_path):
    general = save(tmp_path / "general.csv", [{"text": prose(n)} for n in range(5)])
    settings = PretrainSettings(
        any_encoder, 60, batch_tokens=512, learning_rate=3e-3, general=general
    )
    figures = pretrain(briefs, tmp_path / "model", settings).figures
    assert figures["loss_after"] < figures["loss_before"] - 0.5
    assert figures["general_loss_after"] > figures["loss_after"]
    _, loading = AutoModelForMaskedLM.from_pretrained(tmp_path / "model", output_loading_info=True)
    assert not loading["missing_keys"]
    fill = pipeline("fill-mask", str(tmp_path / "model"))
    assert len(fill(f"La policía busca a 3 {fill.tokenizer.mask_token}.")) == 5
    card = (tmp_path / "model" / "README.md").read_text()
    assert f"{figures['tokens']:,} tokens" in card and f"{figures['loss_after']:.3f}" in card
    assert sorted(path.name for path in tmp_path.iterdir()) == ["general.csv", "model"]


def test_every_token_of_one_copy_of_each_story_is_read_once_an_epoch(tiny, tmp_path):
    texts = [prose(n, 1300 if n == 0 else 50) for n in range(20)]
    corpus = save(tmp_path / "in.jsonl", [{"text": t} for t in (*texts, "", texts[0] + " Fin.")])
    windows = Windows.load(tiny, 512)
    tally = tokenize(read_tables(corpus), windows, tmp_path)
    assert tally.rejected == {"no text": 1, "copy of a story": 1, "held out to measure the loss": 1}
    blocks = Blocks.open(tmp_path)
    batches, epoch = blocks.batches(200, seed=0), []
    while len(epoch) < len(blocks.training):
        epoch += next(batches).tolist()
    read = np.concatenate([blocks[number][1:-1] for number in sorted([*epoch, *blocks.held_out])])
    assert read.tolist() == [
        token for text in texts for token in windows.tokenizer(text)["input_ids"][1:-1]
    ]


def test_three_words_alone_give_a_finite_loss(tiny, tmp_path):
    corpus = save(tmp_path / "in.jsonl", [{"text": "Hubo disparos."}])
    losses = pretrain(corpus, tmp_path / "model", PretrainSettings(tiny, 3)).figures["losses"]
    assert len(losses) == 3 and np.isfinite(losses).all()


def test_budgets(tiny, briefs, tmp_path):
    def run(**budget):
        return pretrain(
            briefs, tmp_path / "model", PretrainSettings(tiny, batch_tokens=256, **budget)
        ).figures

    assert 1000 <= run(tokens=1000)["tokens"] < 1256
    assert run(tokens=100_000, steps=2)["steps"] == 2
    one_epoch = run(epochs=1)
    assert one_epoch["tokens"] == one_epoch["corpus_tokens"] == run()["tokens"] / 2
    assert 0 < run(minutes=0.005, steps=100_000)["steps"] < 100_000


def test_a_new_vocabulary_is_trained_from_scratch(any_encoder, briefs, tmp_path):
    settings = PretrainSettings(
        any_encoder, 30, batch_tokens=512, learning_rate=3e-3, new_vocabulary=200
    )
    figures = pretrain(briefs, tmp_path / "model", settings).figures
    model = AutoModelForMaskedLM.from_pretrained(tmp_path / "model")
    assert model.config.vocab_size == len(AutoTokenizer.from_pretrained(tmp_path / "model")) <= 200
    assert figures["loss_after"] < figures["loss_before"]


def test_an_older_checkpoint_such_as_betos_loads(tiny, briefs, tmp_path):
    base = tmp_path / "base"
    AutoModelForMaskedLM.from_pretrained(tiny).config.save_pretrained(base)
    torch.save(AutoModelForMaskedLM.from_pretrained(tiny).state_dict(), base / "pytorch_model.bin")
    vocabulary = AutoTokenizer.from_pretrained(tiny).get_vocab()
    (base / "vocab.txt").write_text("\n".join(sorted(vocabulary, key=vocabulary.get)))
    (base / "tokenizer_config.json").write_text('{"do_lower_case": false}')
    older, usual = (
        pretrain(briefs, tmp_path / "model", PretrainSettings(b, 1)).figures
        for b in (str(base), tiny)
    )
    assert older["loss_before"] == usual["loss_before"]


def test_a_base_with_no_mlm_head_is_refused(briefs, tmp_path):
    base = build_encoder("bert", tmp_path / "base", head=False)
    with pytest.raises(ConfliflowError, match="no masked-language-model head"):
        pretrain(briefs, tmp_path / "model", PretrainSettings(base))


def test_a_killed_run_ends_with_the_weights_of_a_whole_one(tiny, briefs, tmp_path):
    arguments = [
        "pretrain",
        briefs,
        "--base",
        tiny,
        "--steps",
        20,
        "--batch-tokens",
        256,
        "--preset",
        "thesis",
        "-o",
    ]
    killer = CHECKPOINT_EVERY_STEP + killed_before_renaming(".checkpoint", after=14)
    assert command(*arguments, tmp_path / "resumed", code=killer).returncode == -signal.SIGKILL
    assert not (tmp_path / "resumed").exists()
    assert "Resuming after step 14" in command(*arguments, tmp_path / "resumed").stderr
    pretrain(
        briefs, tmp_path / "whole", PretrainSettings(tiny, 20, batch_tokens=256, preset="thesis")
    )
    tolerance = 1e-3 if torch.cuda.is_available() else 0  # CUDA's sums have no fixed order
    torch.testing.assert_close(
        weights(tmp_path / "resumed"), weights(tmp_path / "whole"), atol=tolerance, rtol=0
    )


def test_a_loss_that_is_not_finite_stops_the_run_and_keeps_the_checkpoint(
    tiny, briefs, tmp_path, monkeypatch
):
    monkeypatch.setattr("confliflow.modeling.loop.CHECKPOINT_SECONDS", 0)
    with pytest.raises(
        ConfliflowError, match=r"not finite at step .* last good checkpoint is kept"
    ):
        pretrain(briefs, tmp_path / "model", PretrainSettings(tiny, 50, learning_rate=1e30))
    assert not (tmp_path / "model").exists()
    assert all(t.isfinite().all() for t in load_file(tmp_path / ".model.checkpoint").values())


@pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")
def test_two_processes_give_the_result_of_one(tiny, briefs, tmp_path, fp32):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    code = "import confliflow.modeling.hardware as h; h.has_fast_bf16 = lambda: False; from confliflow.cli import main; main()"
    arguments = [
        "pretrain",
        briefs,
        "--base",
        tiny,
        "--steps",
        8,
        "--batch-tokens",
        300,
        "--learning-rate",
        1e-3,
        "-o",
        tmp_path / "two",
    ]
    team = {
        "WORLD_SIZE": "2",
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": str(port),
        "GLOO_SOCKET_IFNAME": "lo",
        "CUDA_VISIBLE_DEVICES": "",
    }
    processes = [
        subprocess.Popen(
            [sys.executable, "-c", code, *map(str, arguments)],
            env=os.environ | team | {"RANK": rank, "LOCAL_RANK": rank},
        )
        for rank in "01"
    ]
    try:
        assert [process.wait(240) for process in processes] == [0, 0]
    finally:
        for process in processes:
            process.kill()
    pretrain(
        briefs, tmp_path / "one", PretrainSettings(tiny, 8, batch_tokens=300, learning_rate=1e-3)
    )
    # A key's bias has no gradient but rounding error, which Adam scales up to a full step.
    one, two = (
        {n: w for n, w in weights(tmp_path / f).items() if "key.bias" not in n}
        for f in ("one", "two")
    )
    torch.testing.assert_close(two, one, atol=5e-5, rtol=0)
