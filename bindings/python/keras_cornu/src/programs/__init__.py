"""Records Python layers, losses and metrics as programs that C++ replays.

docs/internals/programs.md describes the method and the format.
"""
