// Bitwise and complex functions.

#include "keras_ops/table.h"

namespace cornu::detail {

void add_bitwise_ops(OpTable&) {}

void add_complex_ops(OpTable&) {}

}  // namespace cornu::detail
