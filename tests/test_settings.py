import pytest

from reelqa import Engine
from reelqa.errors import UsageError
from reelqa.settings import config_file, load_settings


def write_config(text):
    config_file().parent.mkdir(parents=True, exist_ok=True)
    config_file().write_text(text)


def test_arguments_beat_variables_which_beat_the_file(monkeypatch):
    write_config(
        'agent = "jcef"\neffort = "low"\nconcurrency = 2\n[morevqa]\nshortlist = 3\nkeep_share = 0.5'
    )
    monkeypatch.setenv("REELQA_AGENT", "blind")
    monkeypatch.setenv("REELQA_EFFORT", "high")
    monkeypatch.setenv("REELQA_MOREVQA__SHORTLIST", "9")
    settings = load_settings(agent="direct")
    assert (settings.agent, settings.effort, settings.concurrency) == ("direct", "high", 2)
    assert (settings.morevqa.shortlist, settings.morevqa.keep_share) == (9, 0.5)


def test_a_file_in_the_working_folder_is_not_read(tmp_path, monkeypatch):
    (tmp_path / "reelqa.toml").write_text('model = "openai:x"')
    monkeypatch.chdir(tmp_path)
    assert load_settings().model.startswith("hf:")
    assert load_settings("reelqa.toml").model == "openai:x"


def test_an_openai_key_does_not_make_the_default_remote(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "secret")
    models = Engine().models
    assert models.vlm.local and models.llm is models.vlm and models.judge is models.vlm


def test_a_local_model_flag_beats_a_remote_role_in_the_file():
    write_config('vlm = "openai:x"')
    assert load_settings(model="hf:mine").endpoint("vlm").model == "hf:mine"


def test_a_key_stays_with_its_server():
    write_config('model = "openai:x"\nbase_url = "http://127.0.0.1:1/v1"\napi_key = "first"')
    assert load_settings().endpoint("judge").api_key == "first"
    assert load_settings(base_url="http://127.0.0.1:2/v1").endpoint("vlm").api_key is None
    split = load_settings(llm_base_url="http://127.0.0.1:2/v1")
    assert [split.endpoint(role).api_key for role in ("vlm", "llm", "judge")] == ["first", None, None]
    assert "first" not in repr(split) + repr(split.endpoint("vlm"))


def test_a_key_for_openai_does_not_follow_a_base_url_flag():
    write_config('model = "openai:x"\napi_key = "for-openai"')
    assert load_settings(base_url="http://127.0.0.1:2/v1").endpoint("vlm").api_key is None


def test_openai_base_url_is_not_guessed_at(monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:1/v1")
    with pytest.raises(UsageError, match="--base-url"):
        Engine(model="openai:x")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"efort": "low"}, "efort: there is no such setting"),
        ({"effort": "huge"}, "'low', 'normal' or 'high'"),
        ({"model": "gpt-4o"}, "hf:NAME or openai:NAME"),
        ({"embedder": "openclip:ViT-B-32"}, "names no weights"),
        ({"config": "absent.toml"}, "absent.toml cannot be read"),
    ],
)
def test_bad_settings_name_the_cause(given, message):
    with pytest.raises(UsageError, match=message):
        Engine(**given)
