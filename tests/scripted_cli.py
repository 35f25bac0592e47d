"""The `reelqa` command on the colour models: `python -m tests.scripted_cli chat VIDEO`."""

import sys
import time
from dataclasses import replace

from tests.scripted_models import ScriptedChat, colour_models, see_colours

COMMAND = [sys.executable, "-m", "tests.scripted_cli"]
MARKUP = "<img src=x onerror=window.hacked=1><b>bold"


def _see(prompt):
    text = prompt.parts[-1]
    if "slowly" in text:
        time.sleep(1)
    return MARKUP if "onerror" in text and not (prompt.schema or prompt.choices) else see_colours(prompt)


def models():
    """As `colour_models`, but a question with "slowly" takes its time, and markup is answered with markup."""
    return colour_models() | {"model": ScriptedChat(_see)}


if __name__ == "__main__":
    from reelqa import engine
    from reelqa.cli import main

    scripted, build_models = models(), engine.build_models
    scripted["vlm"] = scripted["llm"] = scripted.pop("model")
    engine.build_models = lambda *arguments: replace(build_models(*arguments), **scripted)
    main()
