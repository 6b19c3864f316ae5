"""Writes assets/vllm.json: what the installed vLLM serves without code from a repository.

Run it with vLLM's own Python, whenever Paddock moves to another release of vLLM.
"""

import json
from pathlib import Path

import transformers
import vllm
from transformers.models.auto import configuration_auto, modeling_auto as auto
from vllm.config.quantization import _ONLINE_SHORTHANDS
from vllm.model_executor.layers import quantization
from vllm.model_executor.models import interfaces, interfaces_base, registry
from vllm.transformers_utils import config


def generates_text(name):
    try:
        model = registry.ModelRegistry.models[name].load_model_cls()
    except Exception as error:
        print(f"Kept {name} unchecked, since it does not load on this machine: {error}")
        return True
    only_transcribes = interfaces.supports_transcription(model) and model.supports_transcription_only
    return interfaces_base.is_text_generation_model(model) and not only_transcribes


def fits_transformers_backend(model_type, name):
    # These have a causal head too, but are encoders, or half of an encoder and decoder.
    if model_type in auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES:
        return False
    if getattr(transformers.CONFIG_MAPPING[model_type], "is_encoder_decoder", False):
        return False
    try:
        return getattr(transformers, name).is_backend_compatible()
    except (AttributeError, ImportError):
        return False


native = {**registry._TEXT_GENERATION_MODELS, **registry._MULTIMODAL_MODELS}
generators = [
    *auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES.items(),
    *auto.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES.items(),
]
architectures = {
    *filter(generates_text, native),
    *registry._TRANSFORMERS_SUPPORTED_MODELS,
    *(
        name
        for model_type, name in generators
        if name not in registry._VLLM_MODELS and fits_transformers_backend(model_type, name)
    ),
}
model_types = {
    *configuration_auto.CONFIG_MAPPING_NAMES,
    *config._CONFIG_REGISTRY,
    *config._ARCHITECTURE_TO_MODEL_TYPE.values(),
} - config._SPECULATIVE_DECODING_CONFIGS
# The first two quantize while loading, and torchao imports the classes that a config names.
unusable = {*_ONLINE_SHORTHANDS, "online", "torchao", *quantization.DEPRECATED_QUANTIZATION_METHODS}
methods = set(quantization.QUANTIZATION_METHODS) - (unusable - {"mxfp4", "mxfp8"})

found = {
    "vllm": vllm.__version__.split("+")[0],
    "transformers": transformers.__version__,
    "architectures": sorted(architectures),
    "model_types": sorted(model_types),
    "quantization_methods": sorted(methods),
}
(Path(__file__).parent.parent / "assets/vllm.json").write_text(json.dumps(found, indent=1) + "\n")
