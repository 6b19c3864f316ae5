"""Checks that vLLM and transformers load Paddock's FP8 of a tiny random model of each model type.

    python test/quantizer/vllm/load.py llama qwen3_moe

Run it with vLLM's own Python, after `npm run build`, for every new entry of FP8_MODEL_TYPES.
It needs no GPU: the weights are loaded, and only transformers computes with them.
"""

import subprocess
import sys
import tempfile
import traceback
from pathlib import Path
from unittest import mock

import torch
import transformers
from safetensors.torch import load_file
from vllm import distributed
from vllm.config import set_current_vllm_config
from vllm.engine.arg_utils import EngineArgs
from vllm.model_executor.layers.quantization.compressed_tensors.compressed_tensors_moe import (
    compressed_tensors_moe_w8a8_fp8 as experts,
)
from vllm.model_executor.model_loader import get_model_loader
from vllm.model_executor.models import registry
from vllm.utils.torch_utils import set_default_torch_dtype

from tiny import save_tokenizer, tiny_model

PADDOCK = Path(__file__).parents[3] / "bin/paddock.js"
FP8 = torch.float8_e4m3fn


def contents(tensors):
    """The FP8 values and the scales, in no order, since vLLM fuses and renames tensors."""
    values = [one.view(torch.uint8) for one in tensors.values() if one.dtype == FP8]
    scales = [one.float() for name, one in tensors.items() if name.endswith("weight_scale")]
    return [torch.cat([one.flatten() for one in part]).sort().values for part in (values, scales)]


def check_vllm(folder):
    arguments = EngineArgs(str(folder), enforce_eager=True, max_model_len=64, skip_tokenizer_init=True,
                           language_model_only=True)
    config = arguments.create_engine_config()
    # A CPU has no kernel for FP8 experts, and none is needed to load them.
    no_kernel = mock.patch.object(experts, "select_fp8_moe_backend", return_value=(None, None))
    with set_current_vllm_config(config), set_default_torch_dtype(torch.bfloat16), no_kernel:
        if not distributed.model_parallel_is_initialized():
            distributed.init_distributed_environment(1, 0, f"file://{folder}/.group", 0, "gloo")
        distributed.destroy_model_parallel()
        distributed.initialize_model_parallel()
        loader = get_model_loader(config.load_config)
        model = loader.create_model(config, config.model_config)
        model.load_weights(loader.get_all_weights(config.model_config, model))
    loaded = contents(dict(model.named_parameters()))
    stored = contents(load_file(folder / "model.safetensors"))
    assert all(map(torch.equal, loaded, stored)), f"vLLM has {len(loaded[0])} of {len(stored[0])} FP8 values"


def check_transformers(original, folder):
    loaded = type(original).from_pretrained(folder)
    # The first call decompresses the weights.
    assert loaded(input_ids=torch.arange(3, 19)[None]).logits.isfinite().all()
    found = loaded.state_dict()
    for name, weight in original.state_dict().items():
        error = (found[name].float() - weight.float()).norm()
        assert error <= 0.04 * weight.float().norm(), f"transformers has other values for {name}"


def check(model_type, root):
    source, folder = root / model_type, root / f"{model_type}-fp8"
    model = tiny_model(model_type)
    model.save_pretrained(source)
    save_tokenizer(source)
    command = ["node", PADDOCK, "quantize", source, "--type", "fp8", "--out", folder]
    made = subprocess.run(command, capture_output=True, text=True)
    assert made.returncode == 0, made.stderr
    # In this order, because vLLM patches transformers' classes.
    check_transformers(model, folder)
    check_vllm(folder)


if __name__ == "__main__":
    transformers.logging.disable_progress_bar()
    # vLLM would start another Python for each architecture.
    registry._run_in_subprocess = lambda inspect: inspect()
    failed = []
    with tempfile.TemporaryDirectory() as root, torch.no_grad():
        for model_type in sys.argv[1:]:
            try:
                check(model_type, Path(root))
                print(f"{model_type}: loads", flush=True)
            except Exception:
                failed.append(model_type)
                print(f"{model_type}: FAILS\n{traceback.format_exc(limit=-3)}", flush=True)
    sys.exit(f"Failed: {' '.join(failed)}" if failed else 0)
