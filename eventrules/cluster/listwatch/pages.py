"""Reads a page of a list as it arrives, so that a large one is never held whole."""

import re
from contextlib import suppress

import msgspec

from eventrules.cluster.decoding import decode

_BATCH_BYTES = 128 * 1024
_MOST_UNCUT_BYTES = 2 * 1024 * 1024
# What stands between two items can stand inside one too, as between two managed fields.
_GUESSES = 16
# Up to the first item, and that item's first key, with which the others will begin too.
_OPENING = re.compile(rb'[^\[]*"items":\[(\{"\w+":)')
_ITEMS = msgspec.json.Decoder(list[msgspec.Raw])


class _ListMetadata(msgspec.Struct):
    version: str = msgspec.field(name="resourceVersion", default="")
    next_page: str = msgspec.field(name="continue", default="")
    remaining: int | None = msgspec.field(name="remainingItemCount", default=None)


class Page(msgspec.Struct):
    # No defaults: any other JSON would pass for an empty list, and so for a mass deletion.
    metadata: _ListMetadata
    items: list[msgspec.Raw] | None


PAGE = msgspec.json.Decoder(Page)


class PageReader:
    """A cut is a guess until the text before it parses. What cannot be cut waits for `finish`."""

    def __init__(self, batch_bytes: int = _BATCH_BYTES) -> None:
        self.gave_up = False  # The rest of the page will be held whole.
        self._text = bytearray()
        self._batch_bytes = self._next_try = batch_bytes

    def feed(self, chunk: bytes) -> list[msgspec.Raw]:
        """Some of the items that are complete, in order."""
        self._text += chunk
        if self.gave_up or len(self._text) < self._next_try:
            return []
        items = self._take_items()
        self.gave_up = not items and len(self._text) >= _MOST_UNCUT_BYTES
        # Doubling keeps the work linear, whatever the objects hold.
        self._next_try = self._batch_bytes if items else 2 * len(self._text)
        return items

    def finish(self) -> Page:
        """The page, less the items that `feed` gave."""
        text, self._text = bytes(self._text), bytearray()
        return decode(PAGE, text)

    def _take_items(self) -> list[msgspec.Raw]:
        text = self._text
        if not (opening := _OPENING.match(text)) or not _opens_page(text[: opening.start(1)]):
            return []
        first, separator, comma = opening.start(1), b"," + opening[1], len(text)
        for _ in range(_GUESSES):
            if (comma := text.rfind(separator, first, comma)) < 0:
                break
            with suppress(ValueError, RecursionError):
                items = _ITEMS.decode(b"".join((b"[", memoryview(text)[first:comma], b"]")))
                del text[first : comma + 1]
                return items
        return []


def _opens_page(text: bytearray) -> bool:
    """Whether the list that begins there is the page's own, and not one inside something else."""
    try:
        return bool(msgspec.json.decode(text + b"]}", type=dict).get("items") == [])
    except (ValueError, RecursionError):
        return False
