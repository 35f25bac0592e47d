"""A server's address and credentials, kept so that no message shows a secret."""

import base64
import os
from urllib.parse import parse_qsl, unquote, urlsplit

from reelqa.errors import ModelError, UsageError

OPENAI_URL = "https://api.openai.com/v1"
KEY_SETTINGS = "REELQA_API_KEY (or the role's own, such as REELQA_VLM_API_KEY)"


class Endpoint:
    def __init__(self, base_url: str | None, api_key: str | None) -> None:
        self.is_openai = base_url is None
        if base_url is None and api_key is None:
            api_key = os.environ.get("OPENAI_API_KEY")
        self.key = (api_key or "").strip()
        if not (self.key.isascii() and self.key.isprintable()):
            raise UsageError(f"The API key holds a character that no key has. Set {KEY_SETTINGS} again.")
        try:
            parts = urlsplit(OPENAI_URL if base_url is None else base_url.strip())
            valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            valid = False
        if not valid:  # not quoted, since credentials cannot be told from the rest of a broken URL
            raise UsageError("--base-url is not an HTTP URL. Write it like http://localhost:11434/v1")

        path = parts.path.rstrip("/").removesuffix("/chat/completions")
        self.url = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{path}"
        self.query = dict(parse_qsl(parts.query))
        self.is_loopback = parts.hostname in ("localhost", "127.0.0.1", "::1")
        password = unquote(parts.password or "")
        login = f"{unquote(parts.username or '')}:{password}"
        self.basic_auth = base64.b64encode(login.encode()).decode() if login != ":" else ""
        self._secrets = [self.key, self.basic_auth, password, *self.query.values()]

    def redact(self, text: str) -> str:
        for secret in self._secrets:
            if len(secret) > 3:  # a placeholder such as "x" would blot out ordinary words
                text = text.replace(secret, "***")
        return text

    def error(self, cause: str, fix: str, said: str = "") -> ModelError:
        """An error about this server. `said` is its own words, which may echo a key."""
        said = " ".join(self.redact(said).split())
        quote = f" It said: {said[:300]!r}." if said else ""
        return ModelError(f"The model server at {self.url} {self.redact(cause)[:400]}.{quote} {fix}")
