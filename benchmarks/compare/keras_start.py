"""Times Keras from its import to a first step. Run as `keras_start.py start NAME FOLDER`."""

import sys
import time
from pathlib import Path

import catalog
import numpy as np
from measure import Files

if __name__ == "__main__":
    task, name, folder = sys.argv[1:]
    workload = catalog.WORKLOADS[name]
    x, y = (np.load(Files(Path(folder)).epoch)[key][: workload.batch_size] for key in ("x0", "y0"))
    start = time.perf_counter()
    import keras_peer

    keras_peer.build(workload).train_on_batch(x, y)
    keras_peer.publish_keras(task, time.perf_counter() - start)
