#pragma once

#include <mutex>
#include <shared_mutex>

#include "conversions.h"
#include "cornu/models/model.h"

namespace cornu::python {

/// A `Model` that any Python thread may use: those that only read it share it, and others wait.
class SharedModel {
 public:
  explicit SharedModel(Model model) : model_(std::move(model)) {}

  /// Runs `use(model)` without the GIL, beside other readers.
  template <typename Use>
  auto read(const Use& use) const {
    const nb::gil_scoped_release released;
    const std::shared_lock lock(*mutex_);
    return use(model_);
  }

  /// The same, alone.
  template <typename Use>
  auto write(const Use& use) {
    const nb::gil_scoped_release released;
    const std::scoped_lock lock(*mutex_);
    return use(model_);
  }

 private:
  Model model_;
  std::unique_ptr<std::shared_mutex> mutex_ = std::make_unique<std::shared_mutex>();
};

}  // namespace cornu::python
