"""The tests show the same few photographs again and again, and a tower's pass takes a second."""

import hashlib
from collections import OrderedDict

_MOST_KEPT = 256
_TOWERS = ("image", "crops", "sam-image")
_outputs = OrderedDict()


def remembering(compile_job):
    """For a back end's `compile`. A tower's engine then runs once for each input in a process."""

    def compile_remembering(backend, job):
        engine, file = compile_job(backend, job), backend.cache_path(job)

        def run(*inputs):
            digests = (hashlib.sha256(one.numpy().tobytes()).digest() for one in inputs)
            key = (file, *digests)
            outputs = _outputs.pop(key, None) or [one.clone() for one in engine(*inputs)]
            _outputs[key] = outputs
            if len(_outputs) > _MOST_KEPT:
                _outputs.popitem(last=False)
            return tuple(one.clone() for one in outputs)

        return run if job.name.startswith(_TOWERS) else engine

    return compile_remembering
