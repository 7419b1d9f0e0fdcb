#include "keras_ops/numpy/families.h"

namespace cornu::detail {

void add_numpy_ops(OpTable& table) {
  add_numpy_counting(table);
  add_numpy_creation(table);
  add_numpy_elementwise(table);
  add_numpy_indexing(table);
  add_numpy_joining(table);
  add_numpy_layout(table);
  add_numpy_matrices(table);
  add_numpy_reductions(table);
}

}  // namespace cornu::detail
