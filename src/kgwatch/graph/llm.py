"""Asking an OpenAI-compatible endpoint for JSON, with a reply cache and a transcript."""

import hashlib
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

import openai
from pydantic import BaseModel, Field, ValidationError

from kgwatch.errors import KgwatchError
from kgwatch.files import write_json
from kgwatch.graph.prompts import SYSTEM, Answer, again
from kgwatch.graph.settings import KEY_VARIABLE, GraphSettings

MAX_REPLY_CHARACTERS = 200_000
_RETRIES = 3
_SHORTEST_SECRET = 8
_FOR_OPENAI_ITSELF = ("OPENAI_ORG_ID", "OPENAI_PROJECT_ID")


class NoUsableAnswer(KgwatchError):
    """The endpoint works, but what its model writes does not make a graph."""


class _BadRequest(KgwatchError):
    """The endpoint answered with status 400."""


class _Message(BaseModel):
    content: str | None = None
    refusal: str | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _Usage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Completion(BaseModel):
    """The parts of a chat completion that are used. The client itself validates nothing."""

    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


class Llm:
    """The requests behind one graph. A context manager."""

    def __init__(self, settings: GraphSettings, cache: Path) -> None:
        self.transcript: list[dict[str, Any]] = []
        self._settings = settings
        self._cache = cache
        self._entries: list[Path] = []
        self._takes_bounds = True
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise KgwatchError(f"{KEY_VARIABLE} holds characters that no API key has")
        with _without_openai_variables(str(settings.endpoint)):
            self._client = openai.OpenAI(
                base_url=settings.endpoint,
                api_key=self._key or "no-key",
                timeout=settings.timeout_s,
                max_retries=_RETRIES,
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()

    def ask[Kind: Answer](self, step: str, level: int, prompt: str, kind: type[Kind]) -> Kind:
        """The answer to `prompt`, asking again a bounded number of times if it is unusable."""
        request = prompt
        for _ in range(1 + self._settings.corrections):
            completion = self._complete(request, kind)
            choice = completion.choices[0]
            entry = {
                "step": step,
                "level": level,
                "prompt": request,
                "reply": choice.message.refusal or choice.message.content or "",
                **(completion.usage or _Usage()).model_dump(),
            }
            self.transcript.append(entry)
            try:
                return _read(choice, kind)
            except NoUsableAnswer as error:
                fault = entry["unusable"] = str(error)
                request = again(prompt, fault)
        raise NoUsableAnswer(f"its last reply about level {level} {fault}")

    def forget(self) -> None:
        """Drop these replies from the cache, so that the next run does not replay a failure."""
        for entry in self._entries:
            entry.unlink(missing_ok=True)

    def _complete(self, prompt: str, kind: type[Answer]) -> _Completion:
        bounded = self._request(prompt, kind, self._settings.width)
        # The turn is part of the identity: a prompt that is repeated wants a fresh reply.
        identity = json.dumps([self._settings.endpoint, len(self._entries), bounded])
        entry = self._cache / f"{hashlib.sha256(identity.encode()).hexdigest()}.json"
        self._entries.append(entry)
        with suppress(FileNotFoundError, ValidationError):
            return _Completion.model_validate_json(entry.read_bytes())
        completion = None
        if self._takes_bounds:
            try:
                completion = self._send(bounded)
            except _BadRequest:  # Azure and fine-tuned OpenAI models refuse a schema's bounds
                self._takes_bounds = False
        completion = completion or self._send(self._request(prompt, kind, None))
        write_json(entry, completion.model_dump())
        return completion

    def _request(self, prompt: str, kind: type[Answer], width: int | None) -> dict[str, Any]:
        schema = {"name": kind.__name__, "strict": True, "schema": kind.shape(width)}
        return {
            "model": self._settings.model,
            "messages": [
                {"role": "system", "content": SYSTEM},
                {"role": "user", "content": prompt},
            ],
            "response_format": {"type": "json_schema", "json_schema": schema},
        }

    def _send(self, request: dict[str, Any]) -> _Completion:
        failure = KgwatchError
        # `create`, since `parse` raises on a fenced or cut-off reply that is worth logging.
        try:
            body = self._client.chat.completions.with_raw_response.create(**request).text
            if len(self._key) >= _SHORTEST_SECRET:  # A shorter one may also be a concept's word.
                body = self._without_key(body)
            return _Completion.model_validate_json(body)
        except openai.APITimeoutError:
            fault = f"did not answer within timeout_s, {self._settings.timeout_s:g} s"
        except openai.APIStatusError as error:
            detail = " ".join(self._without_key(error.response.text).split())[:300]
            hint = f" (check {KEY_VARIABLE})" if error.status_code in (401, 403) else ""
            fault = f"answered with status {error.status_code}{hint}: {detail!r}"
            failure = _BadRequest if error.status_code == 400 else failure
        except openai.OpenAIError as error:
            fault = f"cannot be reached: {self._without_key(str(error.__cause__ or error))}"
        except ValidationError:
            fault = "did not answer with a chat completion; such a URL usually ends in /v1"
        # Raised out here, so that no chained exception carries the key into a log.
        raise failure(f"the LLM endpoint {self._settings.endpoint} {fault}")

    def _without_key(self, text: str) -> str:
        return text.replace(self._key, "[key]") if self._key else text


@contextmanager
def _without_openai_variables(endpoint: str) -> Iterator[None]:
    """A new client reads keys, accounts and headers from these, and sends them to any endpoint."""
    kept = _FOR_OPENAI_ITSELF if urlsplit(endpoint).hostname == "api.openai.com" else ()
    names = [name for name in os.environ if name.startswith("OPENAI_") and name not in kept]
    hidden = {name: os.environ.pop(name) for name in names}
    try:
        yield
    finally:
        os.environ.update(hidden)


def _read[Kind: Answer](choice: _Choice, kind: type[Kind]) -> Kind:
    """Find the JSON in a reply: servers that ignore the schema let models wrap it in prose."""
    text = choice.message.content or ""
    if choice.message.refusal or choice.finish_reason == "content_filter":
        raise NoUsableAnswer("was a refusal")
    if choice.finish_reason == "length":
        raise NoUsableAnswer("was cut off")
    if len(text) > MAX_REPLY_CHARACTERS:
        raise NoUsableAnswer(f"was longer than {MAX_REPLY_CHARACTERS:,} characters")
    text = text.rpartition("</think>")[2]
    for part in (text, *text.split("```")[1::2]):
        if start := re.search(r"[{\[]", part):
            end = max(part.rfind("}"), part.rfind("]")) + 1
            with suppress(ValidationError):
                return kind.model_validate_json(part[start.start() : end])
    raise NoUsableAnswer("was not JSON of the form asked for")
