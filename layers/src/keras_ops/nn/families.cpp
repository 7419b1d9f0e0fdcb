#include "keras_ops/nn/families.h"

namespace cornu::detail {

void add_nn_ops(OpTable& table) {
  add_nn_activations(table);
  add_nn_normalizations(table);
  add_nn_others(table);
  add_nn_spatial(table);
}

}  // namespace cornu::detail
