"""Telling from a reply's token count that the server cut the prompt, as Ollama does without a word."""

import re
from collections.abc import Sequence

from pitfalls.llm.chat import Message, ModelError, prompt_tokens

# Tokenizers split text into such pieces before anything else, and spend at least a token on each. So their number
# is a floor, which the usual estimate is not: a ruled table or Chinese text can take a third of that.
_PIECE = re.compile(r"[^\r\n\w]?_?[^\W\d_]+|\d{1,3}| ?[^\s\w]+\s*|\s+")
_FAR_UNDER = 2 / 3  # of the floor. Ollama keeps half of its context, and so at most half of the prompt.
# Ollama's smallest usual context keeps 1,026 tokens. A lower count is a gateway's placeholder, or leaves out a cache.
_SHORTEST_CUT = 1024
_KEPT_FROM_THE_START = 5  # tokens, at most, that Ollama keeps on top of a half or the whole of its context


class CutPrompt(ModelError):
    """The reply is about a text of which the model saw only a part."""

    def __init__(self, counted: int, messages: Sequence[Message]) -> None:
        super().__init__(
            f"The server read only {counted:,} of about {prompt_tokens(messages):,} tokens, so its reply was refused. "
            "Give it a longer context (for Ollama, OLLAMA_CONTEXT_LENGTH), and name that with --context."
        )


def is_undercounted(counted: int, messages: Sequence[Message]) -> bool:
    """Whether the server's count of prompt tokens is too low for any tokenizer. Zero is no count."""
    if counted <= 0:
        return False
    power_of_two = 1 << (counted.bit_length() - 1)
    is_a_context_size = counted - power_of_two <= _KEPT_FROM_THE_START
    share = 1 if is_a_context_size else _FAR_UNDER
    if counted >= share * prompt_tokens(messages):  # which is quicker, and settles nearly every reply
        return False
    floor = sum(len(_PIECE.findall(message.content)) for message in messages)
    return counted < share * floor


def was_cut(counted: int, messages: Sequence[Message]) -> bool:
    return counted >= _SHORTEST_CUT and is_undercounted(counted, messages)
