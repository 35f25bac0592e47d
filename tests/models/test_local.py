"""The local back ends, on tiny random models and on real ones."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
import transformers
from PIL import Image
from transformers.models.whisper.modeling_whisper import WhisperEncoder

from reelqa.errors import ModelError
from reelqa.memory.results import Results
from reelqa.models.checkpoint import Checkpoint, Runtime
from reelqa.models.huggingface import HubChat, HubEmbedder
from reelqa.models.local import chat, encoders, forest, int8
from reelqa.models.local.hardware import choose_hardware
from reelqa.models.local.prefixes import Prefixes
from reelqa.models.openclip import OpenClipEmbedder
from reelqa.models.protocols import Function, Picture, Prompt

SMALL_LLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
TINY = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2, "num_attention_heads": 4}
SCHEMA = {
    "type": "object",
    "properties": {"animal": {"enum": ["grey cat", "dog"]}, "sure": {"type": "boolean"}},
    "required": ["animal", "sure"],
    "additionalProperties": False,
}


@pytest.fixture
def runtime(tmp_path):
    return Runtime(Results(tmp_path / "cache", 10**9), device="cpu")


@pytest.mark.parametrize("family", ["Llama", "Qwen2", "Qwen3"])
def test_the_forest_equals_separate_forward_passes_even_after_it_overflows(family, monkeypatch):
    monkeypatch.setattr(forest, "CAPACITY", 14)
    monkeypatch.setattr(forest, "_CHUNK", 3)
    config = getattr(transformers, f"{family}Config")(vocab_size=50, num_key_value_heads=2, **TINY)
    model = transformers.AutoModel.from_config(config).requires_grad_(False).eval()
    rounds = [[[1, 2, 3, 4], [1, 2, 5], [6, 7]], [[1, 2, 3, 4, 8], [6, 7]], [[9] * 8, [1, 2, 3]]]
    expected = [
        torch.cat([model(torch.tensor([ids])).last_hidden_state[0, -2:] for ids in r]) for r in rounds
    ]
    tree = forest.Forest(model)
    for sequences, wanted in zip(rounds, expected, strict=True):
        got = tree.read([(ids, 2) for ids in sequences], lambda ids: model.embed_tokens(torch.tensor(ids)))
        torch.testing.assert_close(got, wanted, atol=1e-5, rtol=1e-4)


def test_the_8_bit_layer_agrees_with_float32():
    if not choose_hardware("cpu").int8_vision:
        pytest.skip("this CPU does not use the 8-bit kernels")
    torch.manual_seed(0)
    layer, rows = torch.nn.Linear(256, 128).requires_grad_(False), torch.randn(18, 256)
    rows[:, 7] *= 50
    assert torch.cosine_similarity(int8.Int8Product(layer)(rows), layer(rows)).min() > 0.995


@pytest.mark.parametrize("family", ["Siglip", "CLIP", "OwlViT"])
def test_an_8_bit_encoder_adds_what_the_float32_one_does(family):
    if not choose_hardware("cpu").int8_vision:
        pytest.skip("this CPU does not use the 8-bit kernels")
    torch.manual_seed(0)
    config = getattr(transformers, f"{family}VisionConfig")(image_size=64, patch_size=16, **TINY)
    tower = getattr(transformers, f"{family}VisionModel")(config).requires_grad_(False).eval()
    encoder, hidden = getattr(tower, "vision_model", tower).encoder, torch.randn(2, 16, 64)
    wanted = encoder(hidden).last_hidden_state - hidden
    int8.quantise(encoder)
    assert all(isinstance(layer, int8.Int8Layer) for layer in encoder.layers)
    assert torch.cosine_similarity(encoder(hidden).last_hidden_state - hidden, wanted, dim=-1).min() > 0.995


def test_whispers_encoder_in_8_bits():
    if not choose_hardware("cpu").int8_vision:
        pytest.skip("this CPU does not use the 8-bit kernels")
    torch.manual_seed(0)
    sizes = {"encoder_ffn_dim": 128, "encoder_layers": 1, "encoder_attention_heads": 4, "init_std": 0.1}
    config = transformers.WhisperConfig(d_model=64, max_source_positions=20, **sizes)
    encoder, sound = WhisperEncoder(config).requires_grad_(False).eval(), torch.randn(2, 80, 40)
    wanted = encoder(sound).last_hidden_state
    int8.quantise(encoder)
    assert isinstance(encoder.layers[0], int8.Int8Layer)
    assert torch.cosine_similarity(encoder(sound).last_hidden_state, wanted, dim=-1).min() > 0.995


def test_a_new_forest_recalls_pictures_from_disk_and_gives_the_same_states(runtime, tmp_path):
    config = transformers.LlamaConfig(vocab_size=50, num_key_value_heads=2, **TINY)
    model = transformers.AutoModel.from_config(config).requires_grad_(False).eval()
    prefixes = Prefixes(Checkpoint(str(tmp_path), runtime), {"a": "video", "b": "video"})
    a, b = ([(name, position) for position in range(4)] for name in "ab")
    computed = []

    def read(symbols, prefixes):
        def embed(fresh):
            computed[:] = fresh
            return model.embed_tokens(
                torch.tensor([s if isinstance(s, int) else ord(s[0]) % 9 for s in fresh])
            )

        return forest.Forest(model).read([(symbols, 1)], embed, prefixes)

    read([1, *a, 2, *b, 3], prefixes)
    for symbols, fresh in (([1, *a, 2, *b, 4, 5], [4, 5]), ([1, *a, 6, *b, 3], [6, *b, 3])):
        wanted = read(symbols, None)
        torch.testing.assert_close(read(symbols, prefixes), wanted, atol=1e-5, rtol=1e-4)
        assert computed == fresh
    runtime.features.evict("video")
    read([1, *a, 2], prefixes)
    assert computed == [1, *a, 2]


def test_bulky_entries_push_out_only_each_other(tmp_path):
    results = Results(tmp_path / "cache", 2_000_000)
    results.put("reply", b"kept")
    for number in range(40):
        results.put(f"prefix {number}", bytes(100_000), bulky=True)
    assert results.get("reply") == b"kept"
    assert [number for number in range(40) if results.get(f"prefix {number}")] == [37, 38, 39]


@pytest.mark.real_models
def test_siglip2_texts_are_split_as_transformers_splits_them(runtime):
    checkpoint = Checkpoint("google/siglip2-base-patch16-224", runtime)
    texts = ["a red  car, 12 dogs?", "häßlich 猫\n y", "word " * 100]
    wanted = transformers.AutoTokenizer.from_pretrained(checkpoint.folder)(
        texts, padding="max_length", max_length=64, truncation=True
    )
    assert encoders._tokenizer(checkpoint, "siglip", 64)(texts)["input_ids"].tolist() == wanted.input_ids


@pytest.mark.real_models
def test_both_runners_give_the_same_replies(runtime, monkeypatch):
    prompts = [
        Prompt(("What is the capital of France?",), max_tokens=8),
        Prompt(("What colour is grass?",), choices=("bright purple", "green", "a sort of red"), lead="It is"),
        Prompt(("Which animal barks?",), schema=SCHEMA),
        Prompt(("Name a pet.",), functions=(Function("note", "Note an animal.", SCHEMA),)),
    ]
    model = HubChat(SMALL_LLM, runtime)
    with ThreadPoolExecutor(4) as pool:
        packed = list(pool.map(lambda prompt: next(model.reply([prompt])), prompts))
    monkeypatch.setattr(chat, "can_pack", lambda config: False)
    plain = list(HubChat(SMALL_LLM, runtime).reply(prompts[:2]))
    assert "Paris" in packed[0].text and packed[1].text == "green"
    assert [reply.text for reply in plain] == [reply.text for reply in packed[:2]]
    assert plain[1].logprobs == pytest.approx(packed[1].logprobs, abs=1e-2)
    assert json.loads(packed[2].text)["animal"] in ("grey cat", "dog")
    assert json.loads(packed[3].text)["name"] == "note"

    with pytest.raises(ModelError, match="holds 8192"):
        next(model.reply([Prompt(("word " * 9000,))]))
    with pytest.raises(ModelError, match="cannot see pictures"):
        next(model.reply([Prompt((Picture("key", lambda: Image.new("RGB", (8, 8))), "What?"))]))


@pytest.mark.real_models
def test_a_vlm_of_another_architecture(runtime, tmp_path):
    tokenizer = transformers.AutoTokenizer.from_pretrained(Checkpoint(SMALL_LLM, runtime).folder)
    tokenizer.add_special_tokens({"additional_special_tokens": ["<image>"]})
    config = transformers.LlavaConfig(
        vision_config=transformers.CLIPVisionConfig(image_size=32, patch_size=16, **TINY),
        text_config=transformers.LlamaConfig(vocab_size=len(tokenizer), **TINY),
        image_token_index=tokenizer.convert_tokens_to_ids("<image>"),
    )
    transformers.LlavaForConditionalGeneration(config).save_pretrained(tmp_path / "llava")
    template = (
        "{% for m in messages %}{% for p in m.content %}{{ p.text or '<image>' }}{% endfor %}{% endfor %}"
    )
    transformers.LlavaProcessor(
        transformers.CLIPImageProcessor(size={"shortest_edge": 32}, crop_size=32),
        tokenizer,
        patch_size=16,
        chat_template=template,
        vision_feature_select_strategy="default",
        num_additional_image_tokens=1,
    ).save_pretrained(tmp_path / "llava")
    red, blue = (
        Picture(name, lambda name=name: Image.new("RGB", (64, 48), name)) for name in ("red", "blue")
    )
    prompts = [Prompt((picture, "Is <image> red?"), choices=("Yes", "No")) for picture in (red, blue)]
    *scored, written = HubChat(str(tmp_path / "llava"), runtime).reply(
        [*prompts, Prompt((red, "?"), schema=SCHEMA)]
    )
    assert scored[0].logprobs != scored[1].logprobs
    assert set(json.loads(written.text)) == {"animal", "sure"}


@pytest.mark.real_models
def test_a_clip_checkpoint_matches_transformers(runtime, tmp_path):
    folder = Checkpoint("google/owlvit-base-patch32", runtime).folder  # for its CLIP tokenizer
    config = transformers.CLIPConfig(text_config=TINY, vision_config={"image_size": 64, **TINY})
    model = transformers.CLIPModel(config).eval()
    tokenizer, pixels = transformers.AutoTokenizer.from_pretrained(folder), transformers.CLIPImageProcessor()
    for part in (model, tokenizer, pixels):
        part.save_pretrained(tmp_path / "clip")
    image = Image.new("RGB", (64, 64), "orange")
    inputs = pixels(image, size={"shortest_edge": 64}, crop_size=64, return_tensors="pt")
    with torch.no_grad():
        wanted = model(**tokenizer("a cat", return_tensors="pt"), **inputs)
    embedder = HubEmbedder(str(tmp_path / "clip"), runtime)
    assert embedder.embed_images([image])[0] @ wanted.image_embeds[0].numpy() > 0.99
    assert embedder.embed_texts(["A cat", "a much longer text"])[0] @ wanted.text_embeds[0].numpy() > 0.999


def test_open_clip_from_a_local_checkpoint(runtime, tmp_path):
    open_clip = pytest.importorskip("open_clip")
    vision = {"image_size": 32, "layers": 1, "width": 64, "patch_size": 16}
    text = {"context_length": 16, "vocab_size": 49408, "width": 32, "heads": 2, "layers": 1}
    (tmp_path / "Tiny.json").write_text(json.dumps({"embed_dim": 16, "vision_cfg": vision, "text_cfg": text}))
    open_clip.add_model_config(tmp_path / "Tiny.json")
    model = open_clip.create_model("Tiny").eval()
    torch.save(model.state_dict(), tmp_path / "weights.pt")
    embedder = OpenClipEmbedder(f"Tiny/{tmp_path / 'weights.pt'}", runtime)
    wanted = model.encode_text(open_clip.get_tokenizer("Tiny")(["a cat"]), normalize=True).detach().numpy()
    np.testing.assert_allclose(embedder.embed_texts(["a cat"]), wanted, atol=1e-5)
    assert embedder.embed_images([Image.new("RGB", (50, 20))] * 2).shape == (2, 16)
    with pytest.raises(ModelError, match="did not load"):
        OpenClipEmbedder("Tiny/no-such-tag", runtime).embed_texts(["a cat"])
