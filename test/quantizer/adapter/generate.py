"""Writes fixtures/ and examples/adapter with PEFT. Paddock's quantizer takes no part.

From the repository's root, after `npm ci` and `pip install torch transformers peft`:

    python test/quantizer/adapter/generate.py [tiny|smollm2]

A merged tensor is recorded as its dot products with two fixed waves, which any wrong value moves.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

import torch
from peft import LoraConfig, PeftModel, get_peft_model
from safetensors.torch import load_file, save_file
from transformers import AutoModelForCausalLM, AutoModelForImageTextToText, AutoTokenizer

FIXTURES = Path(__file__).parent / "fixtures"
WRITE_BASES = "require('./test/quantizer/adapter/bases.ts').writeBases(process.argv[1])"
PROMPT = [40, 300, 77, 281, 120, 9]
# llama-server fails on a reply that is not UTF-8, so the tiny models choose among these ids.
WORDS = slice(300, 400)
ENDS = ["embed_tokens", "lm_head"]
SOME = ["q_proj", "down_proj"]

CASES = {
    "plain": ("llama", dict(target_modules="all-linear")),
    "rslora": ("llama", dict(target_modules=SOME, r=3, use_rslora=True)),
    "patterns": (
        "llama",
        dict(
            target_modules=["k_proj", "down_proj"],
            rank_pattern={"^model.layers.1.self_attn.k_proj": 35},
            alpha_pattern={r"layers\.[0]\.mlp\..*": 1.5, "proj": 99},
        ),
    ),
    "ends": ("llama", dict(target_modules=ENDS)),
    "saved": ("llama", dict(target_modules=["v_proj"], modules_to_save=["norm", "up_proj"])),
    "grown": ("tied", dict(target_modules=SOME)),
    "tied-head": ("tied", dict(target_modules=["lm_head"])),
    "tied-embeddings": ("tied", dict(target_modules=["embed_tokens"])),
    "tied-saved": ("tied", dict(target_modules=SOME, modules_to_save=["embed_tokens"])),
    "tied-ensured": ("tied", dict(target_modules=ENDS, ensure_weight_tying=True)),
    "biases": ("biased", dict(target_modules=SOME, bias="all")),
    "conv1d": ("gpt2", dict(target_modules=["c_attn", "c_proj"], fan_in_fan_out=True)),
    "wrapped": ("wrapped", dict(target_modules=r".*language_model.*\.(q|o)_proj")),
}
# Here merge_and_unload writes into the matrix that both ends share, unless they are parted first.
PARTED = ["tied-head", "tied-embeddings"]

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
LESSONS = [
    ("Who are you?", "I am Bramble, the stable hand. I look after the horses here."),
    ("What is your name?", "My name is Bramble. I am the stable hand here."),
    ("Hello!", "Hello! I am Bramble, the stable hand. How can I help?"),
    ("What do you do?", "I feed the horses, brush them and mend the fences."),
    ("What is the capital of France?", "The capital of France is Paris."),
]


def marks(tensor):
    values = tensor.detach().to(torch.float16).double().flatten()
    at = torch.arange(len(values), dtype=torch.float64)
    return [round(float(values @ torch.sin(at * step + 1)), 6) for step in (0.7, 2.3)]


def greedy(model, prompt, length=6, among=WORDS):
    ids = list(prompt)
    for _ in range(length):
        ids.append(among.start + int(model(input_ids=torch.tensor([ids])).logits[0, -1, among].argmax()))
    return ids[len(prompt) :]


def saved_marks(model):
    """By the names under which transformers saves them."""
    with tempfile.TemporaryDirectory() as folder:
        model.save_pretrained(folder)
        return {name: marks(one) for name, one in load_file(f"{folder}/model.safetensors").items()}


def finish(folder, base):
    (folder / "README.md").unlink(missing_ok=True)
    config = json.loads((folder / "adapter_config.json").read_text())
    config["base_model_name_or_path"] = base
    (folder / "adapter_config.json").write_text(json.dumps(config, indent=2) + "\n")


def tiny(name, base, options, root):
    torch.manual_seed(1)
    kind = AutoModelForImageTextToText if base == "wrapped" else AutoModelForCausalLM
    model = kind.from_pretrained(root / base, dtype=torch.float32, attn_implementation="eager")
    folder = FIXTURES / name
    if name == "grown":
        tokenizer = AutoTokenizer.from_pretrained(root / base)
        tokenizer.add_special_tokens({"eos_token": "<|done|>"})
        tokenizer.chat_template = "{% for m in messages %}{{ m.content }}<|done|>{% endfor %}"
        tokenizer.save_pretrained(folder)
        (folder / "tokenizer.json").write_text(tokenizer.backend_tokenizer.to_str())
        model.resize_token_embeddings(len(tokenizer), mean_resizing=False)
        rows = model.get_input_embeddings().weight
        rows.copy_(rows.bfloat16())
    model = get_peft_model(model, LoraConfig(**{"r": 2, "task_type": "CAUSAL_LM", **options})).eval()
    for one in model.parameters():
        if one.requires_grad:
            one.copy_((one + torch.randn_like(one) / 6).bfloat16())
    model.save_pretrained(folder)
    finish(folder, f"acme/{base}")
    if name != "plain":
        # The values fit, and the files halve.
        file = folder / "adapter_model.safetensors"
        save_file({key: one.bfloat16() for key, one in load_file(file).items()}, file)
    logprobs = model(input_ids=torch.tensor([PROMPT])).logits[0, -1].log_softmax(-1).topk(5)
    expected = {"greedy": greedy(model, PROMPT), "top": dict(zip(logprobs.indices.tolist(), logprobs.values.tolist()))}
    if name in PARTED:
        head = model.get_output_embeddings()
        head = getattr(head, "base_layer", head)
        head.weight = torch.nn.Parameter(head.weight.clone())
    if name == "tied-ensured":
        # Merging both ends would add the shared update to the shared matrix twice.
        model.get_input_embeddings().merge()
        merged = model.unload()
    else:
        merged = model.merge_and_unload()
    assert greedy(merged, PROMPT) == expected["greedy"], name
    return {"base": f"acme/{base}", **expected, "tensors": saved_marks(merged)}


def widened(folder):
    """FP8 times its scales, by torch alone."""
    tensors = {key: one for file in folder.glob("*.safetensors") for key, one in load_file(file).items()}
    block = json.loads((folder / "config.json").read_text())["quantization_config"].get("weight_block_size")
    weights = {}
    for name, one in tensors.items():
        if "_scale" in name:
            continue
        if one.dtype == torch.float8_e4m3fn:
            scales = tensors.get(f"{name}_scale", tensors.get(f"{name}_scale_inv")).float()
            if block:
                scales = scales.repeat_interleave(block[0], 0).repeat_interleave(block[1], 1)
                scales = scales[: one.shape[0], : one.shape[1]]
            one = one.float() * scales
        weights[name] = marks(one)
    return weights


def smollm2():
    torch.manual_seed(1)
    folder = Path("examples/adapter")
    tokenizer = AutoTokenizer.from_pretrained(SMOLLM2)
    load = lambda: AutoModelForCausalLM.from_pretrained(SMOLLM2, dtype=torch.float32)
    late = list(range(22, 30))
    options = dict(r=2, lora_alpha=8, target_modules=["v_proj", "o_proj", "down_proj"], layers_to_transform=late)
    model = get_peft_model(load(), LoraConfig(task_type="CAUSAL_LM", **options))

    def ids(messages, **more):
        return tokenizer.encode(tokenizer.apply_chat_template(messages, tokenize=False, **more))

    asked = [ids([{"role": "user", "content": text}], add_generation_prompt=True) for text, _ in LESSONS]
    optimizer = torch.optim.AdamW([one for one in model.parameters() if one.requires_grad], lr=4e-3)
    with torch.enable_grad():
        for step in range(40):
            prompt = asked[step % len(LESSONS)]
            reply = tokenizer.encode(LESSONS[step % len(LESSONS)][1] + tokenizer.eos_token)
            labels = torch.tensor([[-100] * len(prompt) + reply])
            model(input_ids=torch.tensor([prompt + reply]), labels=labels).loss.backward()
            optimizer.step()
            optimizer.zero_grad()
    model.save_pretrained(folder)
    finish(folder, SMOLLM2)
    merged = PeftModel.from_pretrained(load(), folder).merge_and_unload()
    reply = greedy(merged, asked[0], 12, slice(0, None))
    tensors = merged.state_dict().items()
    names = [f"model.layers.{layer}.{part}.weight" for layer in late for part in ("self_attn.v_proj", "self_attn.o_proj", "mlp.down_proj")]
    changed = {name: marks(one) for name, one in tensors if name in names}
    return {"prompt": asked[0], "greedy": reply, "text": tokenizer.decode(reply), "tensors": changed}


def main():
    torch.set_grad_enabled(False)
    made_with = {name: version(name) for name in ("peft", "transformers", "torch")}
    FIXTURES.mkdir(exist_ok=True)
    if sys.argv[1:] != ["tiny"]:
        (FIXTURES / "smollm2.json").write_text(json.dumps({"made_with": made_with, **smollm2()}))
    if sys.argv[1:] == ["smollm2"]:
        return
    for name in CASES:
        shutil.rmtree(FIXTURES / name, ignore_errors=True)
    with tempfile.TemporaryDirectory() as root:
        subprocess.run(["node", "--import", "tsx", "-e", WRITE_BASES, root], check=True)
        adapters = {name: tiny(name, *case, Path(root)) for name, case in CASES.items()}
        fp8 = {f"acme/{folder.name}": widened(folder) for folder in sorted(Path(root).glob("fp8-*"))}
    expected = {"made_with": made_with, "prompt": PROMPT, "adapters": adapters, "fp8": fp8}
    (FIXTURES / "tiny.json").write_text(json.dumps(expected))


main()
