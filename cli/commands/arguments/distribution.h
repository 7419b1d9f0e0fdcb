#pragma once

#include <cstdint>
#include <optional>

#include "command.h"
#include "cornu/distribute/data_parallel.h"

namespace cornu::cli {

/// --distribute.
class Distribution {
 public:
  void declare(Arguments& arguments);

  bool is_on() const { return is_on_; }
  /// Whether this process prints and saves.
  bool is_chief() const;
  /// The `number` that rank 0 gives.
  std::int64_t chiefs(std::int64_t number) const;
  /// Fit and evaluate on all ranks while the result lives.
  [[nodiscard]] std::optional<distribute::DataParallel> apply() const;

 private:
  bool is_on_ = false;
};

}  // namespace cornu::cli
