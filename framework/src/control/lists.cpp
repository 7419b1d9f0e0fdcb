#include "control/lists.h"

#include "cornu/framework/ops/array.h"

namespace cornu::detail {

List joined(std::initializer_list<Inputs> groups) {
  List all;
  for (const Inputs group : groups) all.insert(all.end(), group.begin(), group.end());
  return all;
}

List chosen(Inputs items, std::span<const bool> flags) {
  List some;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (flags[i]) some.push_back(items[i]);
  }
  return some;
}

List spread(Inputs items, std::span<const bool> flags) {
  List all;
  for (const bool flag : flags) all.push_back(flag ? take_first(items, 1)[0] : Tensor());
  return all;
}

Flags which_are_defined(Inputs items) {
  Flags flags;
  for (const Tensor& item : items) flags.push_back(item.defined());
  return flags;
}

Flags which_are_floating(Inputs items) {
  Flags flags;
  for (const Tensor& item : items) flags.push_back(is_differentiable(item.dtype()));
  return flags;
}

List zero_filled(Inputs items, Inputs likes) {
  List filled;
  for (std::size_t i = 0; i < items.size(); ++i) {
    filled.push_back(items[i].defined() ? items[i] : zeros_like(likes[i]));
  }
  return filled;
}

}  // namespace cornu::detail
