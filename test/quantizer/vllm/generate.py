"""Writes fixtures/ from compressed-tensors, transformers and vLLM. Run it with vLLM's own Python."""

import base64
import hashlib
import io
import json
import tempfile
from pathlib import Path

import compressed_tensors as ct
import sentencepiece
import tokenizers
import torch
import transformers
import vllm.config  # Before its other modules, which import it in a cycle.
from compressed_tensors.quantization import QuantizationConfig, apply_quantization_config
from compressed_tensors.quantization.utils import calculate_qparams
from safetensors.torch import save_file
from vllm.transformers_utils.config import get_config
from vllm.transformers_utils.model_arch_config_convertor import (
    MODEL_ARCH_CONFIG_CONVERTORS,
    ModelArchConfigConvertorBase,
)

from tiny import tiny_config

FIXTURES = Path(__file__).parent / "fixtures"
DTYPES = {"BF16": torch.bfloat16, "F16": torch.float16, "F32": torch.float32}


def compress(weight):
    """The package's own way from a linear layer to its stored tensors, with a min-max observer."""
    model = torch.nn.Sequential(torch.nn.Linear(*reversed(weight.shape), False, dtype=weight.dtype))
    layer = model[0]
    layer.weight.copy_(weight)
    config = QuantizationConfig(config_groups={"FP8_DYNAMIC": ["Linear"]})
    apply_quantization_config(model, config)
    bounds = weight.amin(1, keepdim=True), weight.amax(1, keepdim=True)
    layer.weight_scale.copy_(calculate_qparams(*bounds, layer.quantization_scheme.weights)[0])
    ct.ModelCompressor.from_pretrained_model(model).compress_model(model)
    return layer.weight.data, layer.weight_scale.data


def digests(weight):
    return [hashlib.sha256(one.view(torch.uint8).numpy()).hexdigest() for one in compress(weight)]


def edge_rows(dtype):
    limits = torch.finfo(dtype)
    least = limits.smallest_normal * limits.eps
    levels = torch.arange(127, dtype=torch.uint8).view(torch.float8_e4m3fn).double()
    ties = torch.cat([(levels[:-1] + levels[1:]) / 2, torch.tensor([-0.0, 448])])
    steps = torch.arange(128).double() - 64
    rows = [
        *(torch.zeros(128), -torch.zeros(128), ties, -ties, ties * 2**-9, ties * 3),
        # Scales that are zero or subnormal in the type itself.
        *(steps * least * times for times in (1, 3, 5, 11, 100)),
        steps / 64 * limits.max,
        # Quotients too small for the type, of either sign.
        torch.cat([torch.tensor([limits.max]).double(), steps[1:] * least]),
        torch.cat([torch.tensor([-448.0]), steps[1:] * least]),
        *(torch.randn(128) * 10.0**power for power in (-7, -5, -3, -2, 0, 3)),
    ]
    return torch.stack([row.double() for row in rows]).to(dtype)


def every_value(dtype, size=4096):
    """Rows of 16-bit patterns in a scattered order, below a bound that falls. vllm.test.ts makes the same."""
    index = torch.arange(size * 272)
    bound = 1 + (0x7F7F if dtype == torch.bfloat16 else 0x7BFF) * (1 + index // 272) // size
    bare = bound - 1 - (index * 7919) % bound.clamp(max=1 + 16 * (128 if dtype == torch.bfloat16 else 1024))
    return (bare | (index % 3 == 0) << 15).to(torch.uint16).view(dtype).reshape(size, 272)


def fp8():
    torch.manual_seed(0)
    edges = {f"model.layers.0.{name}.up_proj.weight": edge_rows(dtype) for name, dtype in DTYPES.items()}
    save_file(edges, FIXTURES / "edges.safetensors")
    scheme = QuantizationConfig(config_groups={"FP8_DYNAMIC": ["Linear"]}).config_groups["FP8_DYNAMIC"]
    return {
        "edges": {name: digests(weight) for name, weight in edges.items()},
        "every_value": {name: digests(every_value(DTYPES[name])) for name in ("BF16", "F16")},
        "scheme": scheme.model_dump(mode="json"),
    }


def cache(config):
    """Bytes for a token, in layers of all kinds and in sliding ones, from transformers' own cache."""
    model = transformers.AutoModel.from_config(config.get_text_config(), dtype=torch.bfloat16)
    layers = model(input_ids=torch.tensor([[3]]), use_cache=True).past_key_values.layers
    held = [one for one in layers if getattr(one, "keys", None) is not None]
    size = lambda some: sum(2 * (one.keys.numel() + one.values.numel()) for one in some)
    return size(held), size(one for one in held if one.is_sliding)


def dimensions():
    configs = [
        *map(tiny_config, ["llama", "mistral", "qwen2", "qwen3_5", "qwen3_next", "gemma2", "gpt_oss"]),
        *map(tiny_config, ["deepseek_v3", "bloom", "opt", "gemma3", "gemma4_text"]),
        tiny_config("gpt2", n_embd=64, n_layer=3, n_head=2),
        tiny_config("gpt_bigcode", n_embd=64, n_layer=3, n_head=2),
        tiny_config("jamba", attn_layer_period=2, attn_layer_offset=1, use_mamba_kernels=False),
        tiny_config("lfm2", full_attn_idxs=[1]),
        tiny_config("mamba"),
    ]
    found = {}
    for config in configs:
        with tempfile.TemporaryDirectory() as folder:
            config.save_pretrained(folder)
            read = get_config(folder, trust_remote_code=False)
            saved = json.loads(Path(folder, "config.json").read_text())
        convertor = MODEL_ARCH_CONFIG_CONVERTORS.get(read.model_type, ModelArchConfigConvertorBase)
        sizes = convertor(read, read.get_text_config()).convert()
        total, sliding = (0, 0) if read.model_type == "mamba" else cache(config)
        if sizes.is_deepseek_mla:
            total = 2 * sizes.head_size * sizes.total_num_hidden_layers
        context = sizes.derived_max_model_len_and_key[0]
        found[read.model_type] = {
            "config": saved,
            "embedding_size": sizes.hidden_size,
            "vocabulary_size": sizes.vocab_size,
            "attention_heads": sizes.total_num_attention_heads,
            "context_length": 2048 if context == float("inf") else context,
            "cache_bytes_per_token": total,
            "sliding_bytes": sliding,
        }
    return found


def tokenizer_forms():
    model = io.BytesIO()
    lines = ["the horse walks home", "a good morning in the field"]
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines), model_writer=model, vocab_size=30, model_type="bpe", minloglevel=2,
        control_symbols=["[INST]"], user_defined_symbols=["<think>"], normalization_rule_name="identity",
    )
    unigram = tokenizers.Tokenizer(tokenizers.models.Unigram([("<unk>", 0), ("▁a", -1), ("<s>", 0), ("</s>", 0)], 0))
    unigram.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace()
    unigram.post_processor = tokenizers.processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 2)])
    letters = [base64.b64encode(bytes([byte])).decode() for byte in range(256)]
    markers = ["<unk>", "<s>", "</s>", "[INST]"]
    tekken = {
        "config": {"pattern": r"\S+|\s+", "default_vocab_size": 260, "default_num_special_tokens": 4, "version": "v7"},
        "vocab": [{"rank": rank, "token_bytes": text} for rank, text in enumerate(letters)],
        "special_tokens": [{"rank": rank, "token_str": text, "is_control": True} for rank, text in enumerate(markers)],
    }
    named = {"bos_token": "<s>", "eos_token": "</s>", "tokenizer_class": "PreTrainedTokenizerFast"}
    forms = {
        "sentencepiece": ({"tokenizer.model": model.getvalue()},
                          {**named, "tokenizer_class": "LlamaTokenizer", "add_bos_token": True}),
        "unigram": ({"tokenizer.json": unigram.to_str().encode()}, {**named, "add_bos_token": False}),
        "tekken": ({"tekken.json": json.dumps(tekken).encode()}, named),
        "merges": ({"vocab.json": b'{"a": 0, "<s>": 1, "</s>": 2}', "merges.txt": b"#version: 0.2\n"},
                   {**named, "tokenizer_class": "GPT2Tokenizer", "unk_token": "</s>"}),
    }
    found = {}
    for name, (files, settings) in forms.items():
        folder = FIXTURES / name
        folder.mkdir(exist_ok=True)
        for file, content in {**files, "tokenizer_config.json": json.dumps(settings).encode()}.items():
            (folder / file).write_bytes(content)
        loaded = transformers.AutoTokenizer.from_pretrained(folder)
        found[name] = {
            "bos_token": loaded.bos_token,
            "eos_token": loaded.eos_token,
            "adds_bos": loaded.encode("a")[0] == loaded.bos_token_id,
            "controls": {one.content: id for id, one in loaded.added_tokens_decoder.items() if one.special},
        }
    return found


FIXTURES.mkdir(exist_ok=True)
with torch.no_grad():
    parts = {"fp8": fp8(), "tokenizers": tokenizer_forms(), "dimensions": dimensions()}
for part, found in parts.items():
    lines = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in found.items()]
    (FIXTURES / f"{part}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
