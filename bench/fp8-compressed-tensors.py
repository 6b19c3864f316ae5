"""Quantizes SOURCE to OUT with compressed-tensors, a tensor at a time, and compares that with PADDOCKS."""

import json
import resource
import sys
import time

import torch
from compressed_tensors.quantization import preset_name_to_scheme, quantize
from compressed_tensors.quantization.utils import calculate_qparams
from safetensors import safe_open
from safetensors.torch import load_file, save_file

source, out, paddocks = sys.argv[1:]
scheme = preset_name_to_scheme("FP8_DYNAMIC", ["Linear"]).weights

started = time.perf_counter()
made = {}
with safe_open(source, "pt") as file:
    for name in file.keys():
        made[name] = weight = file.get_tensor(name)
        if name.endswith("_proj.weight"):
            scale, zero = calculate_qparams(weight.amin(1, True), weight.amax(1, True), scheme)
            made[name] = quantize(weight, scale, zero, scheme, dtype=scheme.pytorch_dtype())
            made[f"{name}_scale"] = scale
save_file(made, out)
ms = 1000 * (time.perf_counter() - started)
peak = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss

ours = load_file(paddocks)
equal = sum(torch.equal(one.view(torch.uint8), ours[name].view(torch.uint8)) for name, one in made.items())
print(json.dumps({"ms": ms, "peak": peak, "equal": equal, "tensors": len(ours)}))
