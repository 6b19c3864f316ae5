"""Writes expected.json, families.json and rewards.json from transformers and the gguf package. Paddock's quantizer takes no part.

From the repository's root, after `npm ci` and `pip install torch transformers gguf`:

    python test/quantizer/reference/generate.py
    npx prettier --write test/quantizer/reference

With the argument `families`, it writes only families.json and rewards.json, and needs no hub.
With `rewards`, it writes only rewards.json.
"""

import hashlib
import json
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

import gguf
import numpy as np
import torch
from tokenizers import Tokenizer
from transformers import (
    AutoConfig,
    AutoModel,
    AutoModelForCausalLM,
    AutoModelForImageTextToText,
    AutoModelForSequenceClassification,
    AutoTokenizer,
)

HERE = Path(__file__).parent
CASES = json.loads((HERE / "cases.json").read_text(encoding="utf-8"))
Type = gguf.GGMLQuantizationType
ARCHITECTURES = {name: arch for arch, name in gguf.MODEL_ARCH_NAMES.items()}

WRITE_TWIN = """
const options = { module: { type: 'commonjs' }, jsc: { target: 'es2022' } };
const { code } = require('@swc/core').transformFileSync('test/support/tiny-model.ts', options);
const twin = {};
new Function('exports', 'require', code)(twin, require);
twin.writeTinyLlama(process.argv[1], JSON.parse(process.argv[2]));
"""

WRITE_FAMILIES = """
const { writeTwin } = require('./test/quantizer/reference/twins.ts');
const { ALL_TWINS } = require('./test/quantizer/reference/decoder-twins.ts');
for (const [name, twin] of Object.entries(ALL_TWINS)) {
  const folder = writeTwin(`${process.argv[1]}/${name}`, twin);
  for (const [at, change] of (twin.matters ?? []).entries()) {
    writeTwin(`${folder}/changed-${at}`, { ...twin, config: { ...twin.config, ...change } });
  }
}
"""

# Three times the tolerance of parity.real.test.ts.
NOTICEABLE = 0.15

WRITE_REWARDS = """
const { writeTwin } = require('./test/quantizer/reference/twins.ts');
const { REWARD_TWINS } = require('./test/quantizer/reference/reward-twins.ts');
for (const name in REWARD_TWINS) writeTwin(`${process.argv[1]}/${name}`, REWARD_TWINS[name]);
"""

# The last is longer than one of llama-server's batches.
REWARD_CHATS = [
    {"message": "good morning", "repeats": 1, "reply": "the horse can walk"},
    {"message": "good morning", "repeats": 1, "reply": "Café, 2024!"},
    {"message": "good morning", "repeats": 1, "reply": "home"},
    {"message": " one little story", "repeats": 200, "reply": "good day friend"},
]


def weights_hash(model, target):
    """One hash over every tensor's name and encoded bytes, in name order."""
    config = model.config
    names = gguf.get_tensor_name_map(ARCHITECTURES[config.model_type], config.num_hidden_layers)
    encoded = {}
    for source, parameter in model.named_parameters():
        if source.startswith("pooler."):
            continue
        name = names.get_name(source, try_suffixes=(".weight", ".bias"))
        values = parameter.detach().numpy()
        if config.model_type == "gpt2" and name.startswith("blk."):
            values = values.T
        if config.model_type == "llama" and (".attn_q." in name or ".attn_k." in name):
            rows = np.arange(len(values)).reshape(-1, 2, config.head_dim // 2)
            values = values[rows.transpose(0, 2, 1).ravel()]
        if values.ndim == 1 or name.startswith(("position_embd", "token_types")):
            kind = Type.F32
        else:
            kind = target if values.shape[1] % 32 == 0 else Type.F16
        encoded[name] = gguf.quantize(np.ascontiguousarray(values), kind).tobytes()
    digest = hashlib.sha256()
    for name in sorted(encoded):
        digest.update(name.encode() + encoded[name])
    return digest.hexdigest()


def rounded(values):
    return [round(float(value), 4) for value in values]


def describe(location):
    embedder = AutoConfig.from_pretrained(location).model_type == "bert"
    loader = AutoModel if embedder else AutoModelForCausalLM
    model = loader.from_pretrained(location, dtype=torch.float32).eval()
    tokenizer = AutoTokenizer.from_pretrained(location)
    result = {
        "token_ids": [tokenizer(text).input_ids for text in CASES["texts"] + [CASES["turn"]]],
        "q8_0_sha256": weights_hash(model, Type.Q8_0),
        "f16_sha256": weights_hash(model, Type.F16),
    }
    prompt = tokenizer(CASES["prompt"]).input_ids
    if embedder:
        mean = model(torch.tensor([prompt])).last_hidden_state[0].mean(dim=0)
        return {**result, "embedding": rounded(mean / mean.norm())}
    return {**result, **continuation(model, prompt)}


def continuation(model, prompt, margin=0):
    """The greedy tokens end before a choice so close that rounding could turn it."""

    def next_logprobs(ids):
        return model(torch.tensor([ids])).logits[0, -1].log_softmax(dim=0)

    top = next_logprobs(prompt).topk(5)
    greedy = []
    for _ in range(16):
        best = next_logprobs(prompt + greedy).topk(2)
        if best.values[0] - best.values[1] < margin:
            break
        greedy.append(int(best.indices[0]))
    return {"top_ids": top.indices.tolist(), "top_logprobs": rounded(top.values), "greedy": greedy}


def load_twin(folder):
    wrapped = "text_config" in json.loads((folder / "config.json").read_text())
    loader = AutoModelForImageTextToText if wrapped else AutoModelForCausalLM
    # Only eager attention applies Gemma 2's soft cap.
    model, report = loader.from_pretrained(
        folder, dtype=torch.float32, attn_implementation="eager", output_loading_info=True
    )
    for name in [*report["missing_keys"], *report["unexpected_keys"]]:
        assert "vision_tower" in name or "multi_modal_projector" in name, name
    return model.eval()


def check_changes(folder, prompt, expected):
    """A twin tests a setting only if another value of it moves the probabilities."""
    for changed in sorted(folder.glob("changed-*")):
        logprobs = load_twin(changed)(torch.tensor([prompt])).logits[0, -1].log_softmax(dim=0)
        moved = (logprobs[expected["top_ids"]] - torch.tensor(expected["top_logprobs"])).abs().max()
        assert moved > NOTICEABLE, f"{folder.name}/{changed.name} moves them by {moved:.3f}"


def describe_family(folder):
    # For some families, AutoTokenizer would replace the steps in tokenizer.json with its own.
    steps = Tokenizer.from_file(str(folder / "tokenizer.json"))
    messages = [
        {"role": "user", "content": "Ann: the horse"},
        {"role": "assistant", "content": "Bo: good morning"},
        {"role": "user", "content": "Ann: walk home"},
    ]
    chat = AutoTokenizer.from_pretrained(folder).apply_chat_template(
        messages, tokenize=False, add_generation_prompt=True, enable_thinking=False
    )
    prompt = steps.encode(CASES["prompt"]).ids
    predicted = continuation(load_twin(folder), prompt, margin=0.015)
    check_changes(folder, prompt, predicted)
    return {
        "token_ids": [" ".join(map(str, steps.encode(text).ids)) for text in CASES["texts"] + CASES["more_texts"]],
        "chat": chat,
        **predicted,
    }


def reward_scores(folder):
    """For chats in the Pygmalion format. With two labels, the second's log-odds."""
    model, report = AutoModelForSequenceClassification.from_pretrained(
        folder, dtype=torch.float32, output_loading_info=True
    )
    assert not report["missing_keys"] and not report["unexpected_keys"], report
    steps = Tokenizer.from_file(str(folder / "tokenizer.json"))
    scores = []
    for chat in REWARD_CHATS:
        message = chat["message"] * chat["repeats"]
        text = f"Bo's Persona: kind\n####\nA field\n<START>\nAnn: {message}\nBo: {chat['reply']}"
        logits = model.eval()(torch.tensor([steps.encode(text).ids])).logits[0]
        scores.append(logits[0] if len(logits) == 1 else logits.softmax(dim=0)[1].logit())
    return rounded(scores)


def edge_cases():
    """Blocks of 32 on which a rounding rule shows: ties, zeros, subnormals and the largest half."""
    blocks = [
        [127] + [n + 0.5 for n in range(-15, 16)],
        [127, 0.49999997, -0.49999997, 126.5, -126.5] + [0] * 27,
        [0] * 31 + [-0.0],
        [n * 2.0**-25 for n in range(-16, 16)],
        [2.0**-14 - n * 2.0**-25 for n in range(32)],
        [1 + n * 2.0**-11 for n in range(32)],
        [65504, -65519.996] + [1e-30] * 30,
    ]
    values = np.array(blocks, dtype=np.float32)
    kinds = {"f32": Type.F32, "f16": Type.F16, "q8_0": Type.Q8_0}
    return {name: [row.tobytes().hex() for row in gguf.quantize(values, kind)] for name, kind in kinds.items()}


def main():
    torch.set_grad_enabled(False)
    made_with = {name: version(name) for name in ("transformers", "torch", "gguf")}
    with tempfile.TemporaryDirectory() as root:
        subprocess.run(["node", "--import", "tsx", "-e", WRITE_REWARDS, root], check=True)
        scores = {folder.name: reward_scores(folder) for folder in sorted(Path(root).iterdir())}
    rewards = {"made_with": made_with, "chats": REWARD_CHATS, "scores": scores}
    (HERE / "rewards.json").write_text(json.dumps(rewards))
    if sys.argv[1:] == ["rewards"]:
        return
    with tempfile.TemporaryDirectory() as root:
        subprocess.run(["node", "--import", "tsx", "-e", WRITE_FAMILIES, root], check=True)
        families = {folder.name: describe_family(folder) for folder in sorted(Path(root).iterdir())}
    (HERE / "families.json").write_text(json.dumps({"made_with": made_with, "families": families}))
    if sys.argv[1:] == ["families"]:
        return
    models = {name: describe(repo) for name, repo in CASES["repositories"].items()}
    for name, options in CASES["twins"].items():
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run(["node", "-e", WRITE_TWIN, folder, json.dumps(options)], check=True)
            models[name] = describe(folder)
    expected = {"made_with": made_with, "edge_cases": edge_cases(), "models": models}
    (HERE / "expected.json").write_text(json.dumps(expected))


if __name__ == "__main__":
    main()
