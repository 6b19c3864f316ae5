"""Writes expected.json with transformers and PyTorch. Run it from the project's root:

python test/engines/vllm/generate.py
"""

import json
import pathlib
import subprocess
import tempfile

import torch
from tokenizers import Tokenizer
from transformers import AutoModelForCausalLM, AutoModelForSequenceClassification, AutoTokenizer

HERE = pathlib.Path(__file__).parent
SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
MESSAGES = [{"role": "user", "content": "Name three colours of the rainbow."}]
PASSAGE = "The lighthouse keeper wrote 語 in her log."
CHAT = "<|im_start|>user\n the café 語  and<|im_end|>\n<|im_start|> you\nwas<|im_end|>"
REWARD_INPUTS = [[5, 9, 40, 41], [7, 300, 12]]


def smol():
    tokenizer = AutoTokenizer.from_pretrained(SMOL)
    model = AutoModelForCausalLM.from_pretrained(SMOL, dtype=torch.float32)
    text = tokenizer.apply_chat_template(MESSAGES, add_generation_prompt=True, tokenize=False)
    prompt = tokenizer.encode(text, add_special_tokens=False)
    reply = model.generate(torch.tensor([prompt]), do_sample=False, max_new_tokens=24)[0, len(prompt) :]
    passage = tokenizer.encode(PASSAGE, add_special_tokens=False)
    logprobs = model(torch.tensor([passage])).logits[0, :-1].log_softmax(-1)
    return {
        "messages": MESSAGES,
        "text": text,
        "prompt": prompt,
        "reply": tokenizer.decode(reply, skip_special_tokens=True),
        "reply_tokens": len(reply),
        "chat": tokenizer.encode(CHAT, add_special_tokens=False),
        "passage": passage,
        "logprobs": [round(row[token].item(), 4) for row, token in zip(logprobs, passage[1:])],
        "likeliest": logprobs.argmax(-1).tolist(),
    }


with tempfile.TemporaryDirectory() as folder, torch.no_grad():
    subprocess.run(["npx", "tsx", HERE / "models.ts", folder], check=True)
    metaspace = Tokenizer.from_file(f"{folder}/metaspace/tokenizer.json")
    reward = AutoModelForSequenceClassification.from_pretrained(f"{folder}/reward", dtype=torch.float32)
    expected = {
        "chat": CHAT,
        "smol": smol(),
        "metaspace": {"chat": metaspace.encode(CHAT, add_special_tokens=False).ids},
        "reward": {
            "inputs": REWARD_INPUTS,
            "scores": [round(reward(torch.tensor([ids])).logits.item(), 4) for ids in REWARD_INPUTS],
        },
    }
(HERE / "expected.json").write_text(json.dumps(expected, ensure_ascii=False) + "\n")
