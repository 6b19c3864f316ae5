"""Takes one step of TRL's DPOTrainer on a file from `paddock votes --format dpo`.

Usage: python scripts/dpo-step.py votes.jsonl [TOKENIZER]

It needs torch and trl. The model is tiny and random, so only the tokenizer is downloaded.
"""

import math
import os
import sys
import tempfile

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

import torch
from datasets import load_dataset
from transformers import AutoTokenizer, LlamaConfig, LlamaForCausalLM
from trl import DPOConfig, DPOTrainer

file, name = (*sys.argv[1:], "HuggingFaceTB/SmolLM2-135M-Instruct")[:2]
tokenizer = AutoTokenizer.from_pretrained(name)
shape = dict(hidden_size=16, intermediate_size=32, num_hidden_layers=1, num_attention_heads=2)

with tempfile.TemporaryDirectory() as scratch:
    LlamaForCausalLM(LlamaConfig(vocab_size=len(tokenizer), **shape)).save_pretrained(scratch)
    votes = load_dataset("json", data_files=file, split="train", cache_dir=f"{scratch}/cache")
    settings = DPOConfig(
        f"{scratch}/out",
        max_steps=1,
        learning_rate=1e-2,
        use_cpu=True,
        bf16=False,
        report_to="none",
        save_strategy="no",
    )
    trainer = DPOTrainer(scratch, args=settings, train_dataset=votes, processing_class=tokenizer)
    before = trainer.model.lm_head.weight.detach().clone()
    loss = trainer.train().training_loss

# At the first step the model equals its reference, so the loss is ln 2.
assert math.isclose(loss, math.log(2), abs_tol=1e-3), loss
assert not torch.equal(before, trainer.model.lm_head.weight), "The step changed no weight."
print(f"DPOTrainer read {len(trainer.train_dataset)} of {len(votes)} votes. Loss: {loss:.4f}")
