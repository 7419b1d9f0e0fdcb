#pragma once

// The ops of `keras.ops`, under its names. Those of `keras.ops.image` are in ops/image.h.

#include "cornu/framework/ops/activations.h"
#include "cornu/framework/ops/array.h"
#include "cornu/framework/ops/attention.h"
#include "cornu/framework/ops/indexing.h"
#include "cornu/framework/ops/linalg.h"
#include "cornu/framework/ops/math.h"
#include "cornu/framework/ops/nn.h"
#include "cornu/framework/ops/reduce.h"
