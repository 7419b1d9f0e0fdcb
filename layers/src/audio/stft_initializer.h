#pragma once

#include "cornu/framework/options.h"
#include "cornu/layers/spectrogram.h"

namespace cornu::initializers {

CORNU_FIELDS(STFT, side, window, scaling, periodic)

}  // namespace cornu::initializers
