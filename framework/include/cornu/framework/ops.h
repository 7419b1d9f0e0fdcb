#pragma once

// The common ops of `keras.ops`, under its names. The other families, such as ops/fft.h, are apart,
// since a program may have its own `complex` or `solve`.

#include "cornu/framework/ops/activations.h"
#include "cornu/framework/ops/array.h"
#include "cornu/framework/ops/attention.h"
#include "cornu/framework/ops/indexing.h"
#include "cornu/framework/ops/linalg.h"
#include "cornu/framework/ops/math.h"
#include "cornu/framework/ops/nn.h"
#include "cornu/framework/ops/reduce.h"
