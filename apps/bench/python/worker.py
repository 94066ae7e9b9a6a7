"""Serves one Python library to the benchmark: python worker.py LIBRARY THREADS.

The protocol is described in src/node/peers/protocol.ts. A library is a module with describe(), load() and save(),
and a function for each operation that it has. That function yields (name, make) pairs: make() does the work on
constant operands, and returns the call to time, which returns the result. A library whose calls only queue their
work also has synchronize().
"""

import gc
import importlib
import itertools
import json
import sys
import time
from types import SimpleNamespace

REPLY_PREFIX = "reply "


class Worker:
    def __init__(self, library, threads):
        self.library = library
        self.threads = threads
        self.makers = {}
        self.calls = {}

    def describe(self):
        return self.library.describe(self.threads)

    def load(self, workload, files, outShape):
        ways = self.library.OPERATIONS.get(workload["op"])
        if ways is None or workload["dtype"] not in self.library.DTYPES:
            return []
        unset = {"transposed": "", "activation": None, "layout": None}
        case = SimpleNamespace(**{**unset, **workload, "input": None, "weight": None, "bias": None, "outShape": outShape})
        for name, file in files.items():
            setattr(case, name, self.library.load(file["path"], file["shape"], file["dtype"]))
        self.makers = dict(ways(case))
        return list(self.makers)

    def result(self, way, path):
        self.calls[way] = self.makers[way]()
        self.library.save(self.calls[way](), path)

    def time(self, way, calls, batches):
        call = self.calls[way]
        synchronize = getattr(self.library, "synchronize", lambda: None)
        seconds = []
        for _ in range(batches):
            start = time.perf_counter()
            for _ in itertools.repeat(None, calls):
                call()
            synchronize()
            seconds.append(time.perf_counter() - start)
        return seconds

    def unload(self):
        self.makers = {}
        self.calls = {}
        gc.collect()


def main():
    worker = Worker(importlib.import_module(sys.argv[1]), int(sys.argv[2]))
    gc.freeze()
    gc.disable()
    for line in sys.stdin:
        request = json.loads(line)
        try:
            reply = {"value": getattr(worker, request.pop("method"))(**request)}
        except Exception as error:
            reply = {"error": f"{type(error).__name__}: {error}"}
        print(f"\n{REPLY_PREFIX}{json.dumps(reply)}", flush=True)


if __name__ == "__main__":
    main()
