"""Loading a transformers VLM or LLM into the runner that suits it."""

import json

import transformers

from reelqa.models.checkpoint import Checkpoint
from reelqa.models.local.dialogue import Dialogue
from reelqa.models.local.loading import hardware_for, load_part, load_weights
from reelqa.models.local.packed import PackedRunner, can_pack
from reelqa.models.local.plain import PlainRunner


def load_chat(checkpoint: Checkpoint) -> PackedRunner | PlainRunner:
    hardware = hardware_for(checkpoint)
    config = load_part(transformers.AutoConfig, checkpoint)
    sees = hasattr(config, "vision_config")
    loader = transformers.AutoModelForImageTextToText if sees else transformers.AutoModelForCausalLM
    model = load_weights(loader, checkpoint, hardware.text_dtype)
    tokenizer = load_part(transformers.AutoTokenizer, checkpoint)
    # Many VLMs keep their template in the processor's own file, which the tokenizer does not read.
    template_file = checkpoint.folder / "chat_template.json"
    template = json.loads(template_file.read_bytes())["chat_template"] if template_file.exists() else None
    dialogue = Dialogue(checkpoint.name, model, tokenizer, template, sees)
    if can_pack(config):
        return PackedRunner(checkpoint, model, dialogue, hardware)
    processor = load_part(transformers.AutoProcessor, checkpoint) if sees else tokenizer
    return PlainRunner(model.to(hardware.device), processor, dialogue)
