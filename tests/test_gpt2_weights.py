"""The capstone's GPT-2, on weights that transformers has saved, gives the logits of transformers."""

import runpy

import nbformat
import numpy as np
from oracles import package
from paths import ROOT

import mlirlab

FOLDER = ROOT / "notebooks"


def test_the_notebooks_model_agrees_with_transformers_on_a_saved_model(tmp_path):
    torch, transformers = package("torch"), package("transformers")
    torch.manual_seed(0)
    theirs = transformers.GPT2LMHeadModel(transformers.GPT2Config(vocab_size=5, n_embd=21, n_layer=3, n_head=3))
    for parameter in theirs.parameters():  # a new model's biases are zero, which would hide a mix-up
        torch.nn.init.normal_(parameter, std=0.4)
    theirs.save_pretrained(tmp_path)
    transformers.GPT2Tokenizer(vocab={"a": 0, "b": 1, "c": 2, "d": 3}, merges=[]).save_pretrained(tmp_path)

    helper = runpy.run_path(str(FOLDER / "gpt2_weights.py"))
    cells = nbformat.read(FOLDER / "26_gpt2.ipynb", 4).cells
    names = {"np": np}
    exec(next(cell.source for cell in cells if "def gpt2(" in cell.source), names)
    model = names["model"] = helper["load"](str(tmp_path), names["features"])
    ids = model.encode("dabbcad")
    arguments = model.weights, np.pad(ids, (0, 4)), len(ids) - 1
    logits = mlirlab.from_numpy(names["gpt2"], *arguments).main(*arguments)

    assert model.decode(ids) == "dabbcad"
    assert "The logits agree" in helper["compare_with_transformers"](str(tmp_path), ids, logits)
    assert "DO NOT agree" in helper["compare_with_transformers"](str(tmp_path), ids[:-1], logits)
