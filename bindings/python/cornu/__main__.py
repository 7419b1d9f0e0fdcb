"""The `cornu` program, which comes with the package."""

import os
import signal
import sys
from pathlib import Path

from cornu import _core, _export


def main() -> None:
    """Becomes the program, with this process's arguments. Only `export` needs Python."""
    if sys.argv[1:2] == ["export"]:
        sys.exit(_export.main(sys.argv[2:]))
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execv(Path(_core.__file__).with_name("cornu"), ["cornu", *sys.argv[1:]])


if __name__ == "__main__":
    main()
