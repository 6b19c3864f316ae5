"""Tiny random models of any architecture, from transformers' own classes."""

import tokenizers
import torch
import transformers
from transformers.models.auto import modeling_auto as auto

SIZES = dict(
    vocab_size=256, vocab_size_per_layer_input=256, hidden_size=128, intermediate_size=256,
    num_hidden_layers=4, num_attention_heads=4, num_key_value_heads=2, head_dim=32,
    max_position_embeddings=512, sliding_window=None, pad_token_id=0, bos_token_id=1, eos_token_id=2,
    moe_intermediate_size=64, shared_expert_intermediate_size=64, num_experts=4, num_local_experts=4,
    n_routed_experts=4, num_experts_per_tok=2, n_group=1, topk_group=1, first_k_dense_replace=1,
    kv_lora_rank=64, q_lora_rank=64, hidden_size_per_layer_input=16,
    linear_num_key_heads=2, linear_num_value_heads=4, linear_key_head_dim=32, linear_value_head_dim=32,
)
VISION = dict(hidden_size=64, intermediate_size=64, num_hidden_layers=2, depth=2, num_heads=2,
              num_attention_heads=2, num_key_value_heads=2, out_hidden_size=128,
              deepstack_visual_indexes=[0], fullatt_block_indexes=[1])
# Keys that published configs have, and that the defaults lack.
PUBLISHED = dict(
    deepseek_v3=dict(topk_method="noaux_tc"),
    gemma4_text=dict(num_experts=None, num_hidden_layers=12, num_kv_shared_layers=4),
    glm4_moe=dict(head_dim=32),
    glm4_moe_lite=dict(topk_method="noaux_tc", first_k_dense_replace=1),
    minimax_m2=dict(rotary_dim=32, use_routing_bias=True, scoring_func="sigmoid"),
    qwen2_5_vl_text=dict(rope_parameters=dict(rope_type="default", mrope_section=[4, 6, 6])),
)


def shrunk(config, sizes):
    """Arguments for those sizes that the class has, and sets by default."""
    given = config.to_dict()
    found = {key: value for key, value in sizes.items() if key in given and value is not None}
    if "kv_lora_rank" in found:
        found.pop("head_dim", None)
        found["num_key_value_heads"] = found["num_attention_heads"]
    return {**found, **PUBLISHED.get(config.model_type, {})}


def tiny_config(model_type, **changes):
    usual = transformers.AutoConfig.for_model(model_type)
    if not hasattr(usual, "text_config"):
        return type(usual)(**{**shrunk(usual, SIZES), **changes})
    vision = usual.vision_config or transformers.AutoConfig.for_model(f"{model_type}_vision")
    parts = dict(text_config=(usual.text_config, SIZES), vision_config=(vision, VISION))
    return type(usual)(**{
        key: {"model_type": part.model_type, **shrunk(part, sizes)}
        for key, (part, sizes) in parts.items()
    })


def tiny_model(model_type, **changes):
    torch.manual_seed(0)
    name = auto.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES.get(model_type)
    name = name or auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES[model_type]
    model = getattr(transformers, name)._from_config(tiny_config(model_type, **changes), dtype=torch.bfloat16)
    return model.eval()


def save_tokenizer(folder):
    words = tokenizers.models.WordLevel({"<pad>": 0, "<s>": 1, "</s>": 2}, "<pad>")
    tokenizer = transformers.TokenizersBackend(tokenizer_object=tokenizers.Tokenizer(words), eos_token="</s>")
    tokenizer.save_pretrained(folder)
