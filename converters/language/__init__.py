"""Converting a language model. `source` and `options` load without the `llm` extra."""
