"""llama.cpp's logits for language_accuracy.py, which may run in another environment.

Each line of input is a list of tokens. The answer is a line with a size, and that many bytes.
"""

import json
import sys

from llama_cpp import Llama


def main() -> None:
    path, threads = sys.argv[1], int(sys.argv[2])
    model = Llama(
        path, n_ctx=512, n_threads=threads, n_threads_batch=threads, logits_all=True, verbose=False
    )
    for line in sys.stdin:
        tokens = json.loads(line)
        model.reset()
        model.eval(tokens)
        logits = model.scores[: len(tokens)].tobytes()
        sys.stdout.buffer.write(b"%d\n" % len(logits) + logits)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
