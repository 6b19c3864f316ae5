"""Writes fixtures/forms.json: a small tokenizer in each form that publishers ship, with its token ids.

The ids are transformers'. For a tokenizer.model they are checked against sentencepiece too.
From the repository's root, after `pip install transformers sentencepiece protobuf`:

    python test/quantizer/tokenizers/generate.py
"""

import base64
import io
import json
import tempfile
from importlib.metadata import version
from pathlib import Path

import sentencepiece
from tokenizers import AddedToken, Regex, Tokenizer, models, normalizers, processors, trainers
from tokenizers import pre_tokenizers as pre
from transformers import AutoTokenizer
from transformers.convert_slow_tokenizer import bytes_to_unicode
from transformers.tokenization_utils_base import generate_merges

TEXTS = [
    "The horse's field, and THEY'RE walking; we'll see.",
    "In 2024, 1234567 horses ate 3.14 tons",
    "runs   of    spaces \n\n and lines\r\n\ttabs \n",
    " a leading space",
    "camelCase HTTPServer path/to/\n/file.py!!\n",
    "café 你好，世界 🐎 привет",
    "नमस्ते cafe\u0301",
    "zebra",
]
# Only a tokenizer with ignore_merges reaches this token.
UNMERGED = "zebra"

SUFFIXES = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"
UPPER, LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
OTHER = r"[^\r\n\p{L}\p{N}]?"
CL100K = SUFFIXES + "|" + OTHER + r"\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|" + SPACES
RESPELLED = r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]|\s+(?!\S)|\s"
QWEN35 = SUFFIXES + "|" + OTHER + r"[\p{L}\p{M}]+|\p{N}| ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*|" + SPACES
SYMBOLS = r"| ?[^\s\p{L}\p{N}]+[\r\n/]*|" + SPACES
TEKKEN = f"{OTHER}{UPPER}*{LOWER}+|{OTHER}{UPPER}+{LOWER}*|" + r"\p{N}" + SYMBOLS
O200K = f"{OTHER}{UPPER}*{LOWER}+{SUFFIXES}?|{OTHER}{UPPER}+{LOWER}*{SUFFIXES}?|" + r"\p{N}{1,3}" + SYMBOLS


def train_bytes():
    """Trained on unsplit text, so that merges cross every place where a pattern may split."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre.ByteLevel(add_prefix_space=False, use_regex=False)
    trainer = trainers.BpeTrainer(initial_alphabet=pre.ByteLevel.alphabet(), max_token_length=5, show_progress=False)
    windows = [text[at : at + 3] for text in TEXTS[:-1] for at in range(len(text))]
    tokenizer.train_from_iterator(windows, trainer)
    model = json.loads(tokenizer.to_str())["model"]
    return {**model["vocab"], UNMERGED: len(model["vocab"])}, model["merges"]


def train_pieces():
    """With the options of Llama 2's and Mistral's tokenizers."""
    out = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(line for text in TEXTS[:5] for line in text.splitlines() * 3),
        model_writer=out, model_type="bpe", vocab_size=400, byte_fallback=True, split_digits=True,
        normalization_rule_name="identity", remove_extra_whitespaces=False,
        allow_whitespace_only_pieces=True, character_coverage=1, minloglevel=2,
    )  # fmt: skip
    return out.getvalue()


VOCAB, MERGES = train_bytes()
MODEL = train_pieces()
PROCESSOR = sentencepiece.SentencePieceProcessor(model_proto=MODEL)
PIECES = {PROCESSOR.id_to_piece(id): id for id in range(len(PROCESSOR))}
SCORES = {piece: PROCESSOR.get_score(id) for piece, id in PIECES.items()}
PIECE_MERGES = [list(pair) for pair in generate_merges(PIECES, SCORES)]
SHARED = {"@vocab": VOCAB, "@merges": MERGES, "@pieces": PIECES, "@piece_merges": PIECE_MERGES}


def special(*texts, **flags):
    return [AddedToken(text, special=True, normalized=False, **flags) for text in texts]


def plain(*texts, normalized=False, **flags):
    return [AddedToken(text, special=False, normalized=normalized, **flags) for text in texts]


def split(pattern, removed=False):
    first = pre.Split(Regex(pattern), "removed" if removed else "isolated", invert=removed)
    return pre.Sequence([first, pre.ByteLevel(add_prefix_space=False, use_regex=False)])


def fast(model, added, eos, splitter=None, normalizer=None, leading=(), **config):
    tokenizer = Tokenizer(model)
    tokenizer.pre_tokenizer, tokenizer.normalizer = splitter, normalizer
    tokenizer.add_tokens(added)
    if leading:
        ids = [(text, tokenizer.token_to_id(text)) for text in leading]
        template = processors.TemplateProcessing(single=[*leading, "$A"], special_tokens=ids)
        steps = processors.Sequence([processors.ByteLevel(), template])
        tokenizer.post_processor = template if model.byte_fallback else steps
    config = {"tokenizer_class": "PreTrainedTokenizerFast", "eos_token": eos, **config}
    return {"tokenizer.json": json.loads(tokenizer.to_str()), "tokenizer_config.json": config}


def by_bytes(ignore_merges=False):
    return models.BPE(VOCAB, [tuple(pair) for pair in MERGES], ignore_merges=ignore_merges)


def by_pieces():
    merges = [tuple(pair) for pair in PIECE_MERGES]
    return models.BPE(PIECES, merges, unk_token="<unk>", fuse_unk=True, byte_fallback=True)


def tekken_file():
    byte_of = {letter: byte for byte, letter in bytes_to_unicode().items()}
    longer = [bytes(byte_of[letter] for letter in text) for text in VOCAB if len(text) > 1]
    tokens = [bytes([byte]) for byte in range(256)] + longer
    names = ["<unk>", "<s>", "</s>", "[INST]", "[/INST]"]
    return {
        # The file holds more tokens than the model uses.
        "config": {"pattern": TEKKEN, "default_vocab_size": len(tokens), "default_num_special_tokens": 8, "version": "v13"},
        "vocab": [{"token_bytes": base64.b64encode(token).decode()} for token in tokens],
        "special_tokens": [{"rank": rank, "token_str": name, "is_control": True} for rank, name in enumerate(names)],
    }


def with_config(files, **config):
    return {**files, "tokenizer_config.json": {**files["tokenizer_config.json"], **config}}


CHATML = special("<|endoftext|>", "<|im_start|>", "<|im_end|>")
CHATML_TURN = "<|im_start|>user\n the horse <|im_end|>\n<|im_start|>assistant\n"
INST_TURN = "[INST] the horse [/INST]walk</s>"
LLAMA = special("<unk>", "<s>", "</s>")
PHI = special("<|user|>", "<|end|>", "<|assistant|>", rstrip=True)
PHI_TURN = "<|user|>\nthe horse <|end|>\n<|assistant|>\nwalk"
ROLES = special("<|end_of_text|>", "<|start_of_role|>", "<|end_of_role|>")
ROLE_TURN = "<|start_of_role|>user<|end_of_role|>the horse<|end_of_text|>\n"
ESCAPE = normalizers.Replace(" ", "▁")
QWEN = fast(by_bytes(), CHATML + plain("<think>"), "<|im_end|>", split(QWEN35), normalizers.NFC())
SENTENCEPIECE = {
    "tokenizer.model": base64.b64encode(MODEL).decode(),
    "added_tokens.json": {"<|im_start|>": len(PIECES), "<|im_end|>": len(PIECES) + 1},
    "tokenizer_config.json": {"tokenizer_class": "LlamaTokenizer", "add_bos_token": True, "eos_token": "<|im_end|>"},
}

FORMS = {
    "Qwen3.5": (QWEN, CHATML_TURN + "<think>\n"),
    "Gemma 4": (
        fast(by_pieces(), special("<bos>", "<|turn>", "<turn|>", "<|channel>", "<channel|>"), "<turn|>",
             pre.Split(" ", "merged_with_previous"), ESCAPE, ["<bos>"]),
        "<|turn>user\nthe horse<turn|>\n<|turn>model\n<|channel>thought\n<channel|> walk",
    ),
    "Ministral 3": (
        fast(by_bytes(True), LLAMA + special("[INST]", "[/INST]"), "</s>", split(TEKKEN), leading=["<s>"]),
        INST_TURN,
    ),
    "Mixtral": (
        fast(by_pieces(), LLAMA, "</s>", pre.Metaspace(prepend_scheme="first", split=False), leading=["<s>"],
             tokenizer_class="LlamaTokenizer", legacy=False),
        INST_TURN + "[INST] again",
    ),
    "Phi-3": (
        fast(by_pieces(), LLAMA[:2] + plain("</s>", rstrip=True) + PHI, "<|end|>", None,
             normalizers.Sequence([normalizers.Prepend("▁"), ESCAPE]), add_bos_token=False),
        PHI_TURN,
    ),
    "Phi-4": (
        fast(by_bytes(), special("<|im_start|>", "<|im_end|>", lstrip=True, rstrip=True), "<|im_end|>", split(CL100K, True)),
        CHATML_TURN,
    ),
    "Phi-4-mini": (fast(by_bytes(), PHI, "<|end|>", split(O200K, True)), PHI_TURN),
    "GLM-4": (
        fast(by_bytes(True), special("[gMASK]", "<sop>", "<|user|>", "<|assistant|>"), "<|user|>", split(CL100K),
             leading=["[gMASK]", "<sop>"]),
        "[gMASK]<sop><|user|>\nthe horse<|assistant|>",
    ),
    "Granite 3": (
        fast(by_bytes(), ROLES, "<|end_of_text|>", pre.Sequence([pre.Digits(True), pre.ByteLevel(False)])),
        ROLE_TURN,
    ),
    "Granite 4, OLMo 2 and OLMo 3": (
        fast(by_bytes(), ROLES + plain("|||EMAIL_ADDRESS|||"), "<|end_of_text|>", split(CL100K, True)),
        ROLE_TURN + "to |||EMAIL_ADDRESS||| now",
    ),
    "SmolLM3": (fast(by_bytes(True), CHATML + plain("<think>"), "<|im_end|>", split(CL100K)), CHATML_TURN + "<think>\n"),
    "LFM2": (
        fast(by_bytes(), special("<|startoftext|>") + CHATML + plain("python", normalized=True), "<|im_end|>",
             split(RESPELLED), leading=["<|startoftext|>"]),
        CHATML_TURN + "in pythonic words",
    ),
    "tokenizer.model": (SENTENCEPIECE, CHATML_TURN),
    "tekken.json": (
        {"tekken.json": tekken_file(), "tokenizer_config.json": {"eos_token": "</s>", "bos_token": "<s>", "add_bos_token": True}},
        INST_TURN,
    ),
    "tokens and flags that only tokenizer_config.json gives": (
        with_config(
            fast(models.BPE({**VOCAB, "<sep>": len(VOCAB)}, [tuple(pair) for pair in MERGES]), CHATML, "<|im_end|>", split(CL100K)),
            extra_special_tokens=["<sep>"],
            added_tokens_decoder={len(VOCAB) + 3: {"content": "<|im_end|>", "special": True, "normalized": False, "lstrip": True}},
        ),
        CHATML_TURN + "a<sep>b",
    ),
}  # fmt: skip


def describe(files, turn):
    with tempfile.TemporaryDirectory() as folder:
        for name, content in {**files, "config.json": {"model_type": "llama"}}.items():
            data = base64.b64decode(content) if name.endswith(".model") else json.dumps(content).encode()
            Path(folder, name).write_bytes(data)
        tokenizer = AutoTokenizer.from_pretrained(folder, **({"mistral_format": False} if "tekken.json" in files else {}))
    ids = [tokenizer(text, add_special_tokens=False).input_ids for text in [*TEXTS, turn]]
    if "tokenizer.model" in files:
        # Unlike sentencepiece, transformers adds no space before one that is there.
        assert ids[:-1] == [PROCESSOR.encode(text.removeprefix(" ")) for text in TEXTS]
    return {
        "files": shorten(files),
        "size": len(tokenizer),
        "eos": tokenizer.eos_token_id,
        "around": tokenizer.convert_ids_to_tokens(tokenizer("").input_ids),
        "turn": turn,
        "ids": [" ".join(map(str, one)) for one in ids],
    }


def shorten(value):
    for name, shared in SHARED.items():
        if value == shared:
            return name
    return {key: shorten(member) for key, member in value.items()} if isinstance(value, dict) else value


def line(value):
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def lines(members):
    return "{\n" + ",\n".join(f"{line(key)}:{line(value)}" for key, value in members.items()) + "\n}"


versions = {name: version(name) for name in ["transformers", "tokenizers", "sentencepiece"]}
forms = {name: describe(*form) for name, form in FORMS.items()}
Path(__file__).with_name("fixtures").joinpath("forms.json").write_text(
    f'{{"versions":{line(versions)},\n"texts":{line(TEXTS)},\n"shared":{lines(SHARED)},\n"forms":{lines(forms)}}}\n',
    encoding="utf-8",
)
