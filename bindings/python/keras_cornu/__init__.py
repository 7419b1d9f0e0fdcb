"""The back end that Keras imports for `KERAS_BACKEND=cornu`. Keras names the modules in `src`."""
