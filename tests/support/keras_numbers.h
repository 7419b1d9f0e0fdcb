#pragma once

#include "cornu/framework/ops/math.h"
#include "cornu/framework/options.h"
#include "support/files.h"

// What Keras computed in fixtures/make_numbers.py.

namespace cornu::testing {

/// The cases in "losses", "metrics" or "layers", or the "arrays".
inline const std::vector<Config>& keras_cases(std::string_view part) {
  static const Config all = Config::from_json(read_file("fixtures/numbers.json"));
  return all[part].items();
}

inline Tensor tensor_from(const Config& array) {
  std::vector<double> values;
  Shape shape;
  from_config(array["values"], values);
  from_config(array["shape"], shape);
  return cast(Tensor::copy_of(values, shape), dtype_named(array["dtype"].string()));
}

inline Tensor keras_array(const Config& name) {
  for (const Config& array : keras_cases("arrays")) {
    if (array["name"] == name) return tensor_from(array);
  }
  throw NotFoundError("there is no array ", name);
}

inline Tensor input_of(const Config& tested, std::size_t index) {
  return keras_array(tested["inputs"][index]);
}

/// The object that a case describes, as a file would hold it.
inline Config object_of(const Config& tested) {
  return Config::dict({{"class_name", tested["class_name"]}, {"config", tested["config"]}});
}

}  // namespace cornu::testing
