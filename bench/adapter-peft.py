"""Prints the seconds that PEFT takes to load a base, merge an adapter and save the result."""

import sys
import time

from peft import PeftModel
from transformers import LlamaForCausalLM

base, adapter, out = sys.argv[1:]
started = time.perf_counter()
model = LlamaForCausalLM.from_pretrained(base, dtype="auto")
PeftModel.from_pretrained(model, adapter).merge_and_unload().save_pretrained(out)
print(time.perf_counter() - started)
