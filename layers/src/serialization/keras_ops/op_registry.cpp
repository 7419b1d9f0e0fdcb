#include "serialization/keras_ops/op_registry.h"

namespace cornu::detail {

const std::vector<OpClass>& op_classes() {
  static const std::vector<OpClass> kClasses = [] {
    std::vector<OpClass> all;
    for (const auto group : {basic_op_classes, derived_op_classes, image_op_classes}) {
      for (OpClass& op : group()) all.push_back(std::move(op));
    }
    return all;
  }();
  return kClasses;
}

}  // namespace cornu::detail
