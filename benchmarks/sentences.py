"""Real sentence embeddings: all-MiniLM-L6-v2 on sentences from the docstrings of the installed peers."""

import ast
import re
from importlib.util import find_spec
from pathlib import Path

import numpy as np

MODEL = "Xenova/all-MiniLM-L6-v2"
PACKAGES = ("numpy", "scipy", "pandas", "sklearn", "matplotlib", "polars", "dask", "distributed")
KEPT = Path(__file__).parents[1] / "build" / "sentences.npy"
BATCH = 64


def sentences(count):
    found = set()
    for package in PACKAGES:
        for source in Path(find_spec(package).origin).parent.rglob("*.py"):
            for node in ast.walk(ast.parse(source.read_bytes())):
                if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
                    text = " ".join((ast.get_docstring(node) or "").split())
                    found.update(re.findall(r"[A-Z][a-z][\w ,'`()*-]{18,160}\.", text))
    return np.random.default_rng(0).permutation(sorted(found))[:count].tolist()


def embed(texts):
    from huggingface_hub import hf_hub_download
    from onnxruntime import InferenceSession
    from tokenizers import Tokenizer

    model = InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    tokenizer.enable_padding()
    rows, order = np.empty((len(texts), 384), np.float32), np.argsort(list(map(len, texts)))
    for batch in np.array_split(order, len(texts) // BATCH):
        encoded = tokenizer.encode_batch([texts[n] for n in batch])
        ids, mask = np.array([each.ids for each in encoded]), np.array([each.attention_mask for each in encoded])
        tokens = model.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)})[0]
        rows[batch] = (tokens * mask[..., None]).sum(axis=1) / mask.sum(axis=1, keepdims=True)
    return rows


def sentence_embeddings(count):
    """The first run downloads the model and takes minutes, so the rows are kept."""
    if not KEPT.exists() or len(np.load(KEPT, mmap_mode="r")) != count:
        KEPT.parent.mkdir(exist_ok=True)
        np.save(KEPT, embed(sentences(count)))
    rows = np.load(KEPT)
    assert len(rows) == count, f"Only {len(rows)} sentences were found."
    return rows
