#pragma once

#include <string>

#include "cornu/framework/tensor.h"
#include "cornu/io/hdf5.h"

namespace cornu::detail {

/// Writes `value` as the dataset at `path`. Errors call it `name`.
inline void add_tensor(io::Hdf5Writer& file, const std::string& path, const Tensor& value,
                       const std::string& name) {
  if (is_complex(value.dtype())) {
    throw UnsupportedError("weight files hold bools, integers and floats, but \"", name, "\" is ",
                           value.spec(), ". Keep its view_as_real() in the variable.");
  }
  const io::Element element = *io::element_named(to_string(value.dtype()));
  file.add_dataset(path, {element, {value.shape().begin(), value.shape().end()}}, value.bytes());
}

}  // namespace cornu::detail
