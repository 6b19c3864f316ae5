"""Writes expected.json from transformers. Paddock's quantizer takes no part.

From the repository's root, after `npm ci` and `pip install torch transformers gguf`:

    python test/quantizer/hybrids/generate.py
    npx prettier --write test/quantizer/hybrids
"""

import json
import re
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

import torch
from tokenizers import Tokenizer
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForImageTextToText

HERE = Path(__file__).parent
sys.dont_write_bytecode = True
sys.path.insert(0, str(HERE.parent))
from reference.generate import CASES, continuation

WRITE_TWINS = """
const { HYBRIDS, writeHybrid } = require('./test/quantizer/hybrids/twins.ts');
for (const name in HYBRIDS) writeHybrid(`${process.argv[1]}/${name}`, HYBRIDS[name]);
"""
UNUSED = re.compile(r"visual|vision|audio|^mtp\.")


def describe(folder):
    config = AutoConfig.from_pretrained(folder)
    if config.model_type in ("qwen3_5", "qwen3_5_moe"):
        # The twins have no vision tower, and the default one would be slow to make up.
        config.vision_config.depth = 0
    loader = AutoModelForImageTextToText if hasattr(config, "text_config") else AutoModelForCausalLM
    model, report = loader.from_pretrained(
        folder, config=config, dtype=torch.float32, attn_implementation="eager", output_loading_info=True
    )
    for name in [*report["missing_keys"], *report["unexpected_keys"]]:
        assert UNUSED.search(name), name
    steps = Tokenizer.from_file(str(folder / "tokenizer.json"))
    prompt = steps.encode(CASES["prompt"]).ids
    return {
        "token_ids": [" ".join(map(str, steps.encode(text).ids)) for text in CASES["texts"]],
        **continuation(model.eval(), prompt, margin=0.015),
    }


def count_values(config):
    """What a checkpoint of a full-size config holds, with a tied head counted once."""
    with torch.device("meta"):
        model = AutoModelForCausalLM.from_config(AutoConfig.for_model(**config))
    scalars = [name for name in model.state_dict() if name.endswith("layer_scalar")]
    return model.num_parameters() + len(scalars)


def main():
    torch.set_grad_enabled(False)
    with tempfile.TemporaryDirectory() as root:
        subprocess.run(["node", "--import", "tsx", "-e", WRITE_TWINS, root], check=True)
        twins = {folder.name: describe(folder) for folder in sorted(Path(root).iterdir())}
    made_with = {name: version(name) for name in ("transformers", "torch")}
    configs = json.loads((HERE / "full-size.json").read_text())
    parameters = {name: count_values(config) for name, config in configs.items()}
    expected = {"made_with": made_with, "twins": twins, "parameters": parameters}
    (HERE / "expected.json").write_text(json.dumps(expected))


if __name__ == "__main__":
    main()
