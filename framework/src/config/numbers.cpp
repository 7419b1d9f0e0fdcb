#include "cornu/framework/numbers.h"

namespace cornu {
namespace {

Config nest(const Shape& shape, int axis, const double*& next) {
  if (axis == shape.rank()) return *next++;
  Config list = Config::list();
  for (std::int64_t i = 0; i < shape[axis]; ++i)
    list.items().push_back(nest(shape, axis + 1, next));
  return list;
}

/// Appends the numbers in `config` to `values`, and gives their shape.
Shape unnest(const Config& config, std::vector<double>& values) {
  if (!config.is_list()) {
    values.push_back(config.kind() == Config::Kind::boolean ? config.boolean() : config.real());
    return {};
  }
  std::optional<Shape> row;
  for (const Config& item : config.items()) {
    const Shape shape = unnest(item, values);
    if (row && shape != *row) throw ValueError("expected rows of one length, found ", config);
    row = shape;
  }
  return row.value_or(Shape()).inserting(0, std::ssize(config.items()));
}

}  // namespace

Numbers::Numbers(std::vector<double> values) : values_(std::move(values)) {
  if (!values_.empty()) shape_ = {std::ssize(values_)};
}

Numbers::Numbers(const Tensor& values)
    : shape_(values.shape()), values_(values.to_vector<double>()) {}

Config to_config(const Numbers& numbers) {
  if (numbers.is_none()) return {};
  const double* next = numbers.values_.data();
  return nest(numbers.shape_, 0, next);
}

void from_config(const Config& config, Numbers& numbers) {
  numbers = {};
  if (config.is_null()) return;
  numbers.shape_ = unnest(config.is_dict() ? config["config"]["value"] : config, numbers.values_);
}

}  // namespace cornu
