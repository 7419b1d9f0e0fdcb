#pragma once

#include <cstdint>
#include <optional>

#include "command.h"
#include "cornu/distribute/data_parallel.h"

namespace cornu::cli {

/// The flag --distribute, and what a command needs to run on several ranks.
class Distribution {
 public:
  void declare(Arguments& arguments);

  bool is_on() const { return is_on_; }
  /// Whether this process prints and saves.
  bool is_chief() const;
  /// The `number` that rank 0 gives.
  std::int64_t broadcast_from_chief(std::int64_t number) const;
  /// While the result lives, `fit` and `evaluate` run on all ranks.
  [[nodiscard]] std::optional<distribute::DataParallel> apply() const;

 private:
  bool is_on_ = false;
};

}  // namespace cornu::cli
