#include "commands/arguments/distribution.h"

#include "cornu/distribute/collectives.h"

namespace cornu::cli {

void Distribution::declare(Arguments& arguments) {
  arguments.flag("--distribute", &is_on_, "Divides each batch among the ranks that mpirun started");
}

bool Distribution::is_chief() const { return !is_on_ || distribute::rank() == 0; }

std::int64_t Distribution::broadcast_from_chief(std::int64_t number) const {
  if (!is_on_) return number;
  const DeviceScope on_host{Device()};
  return distribute::broadcast(tensor(number, DType::int64)).item<std::int64_t>();
}

std::optional<distribute::DataParallel> Distribution::apply() const {
  if (!is_on_) return std::nullopt;
  return std::optional<distribute::DataParallel>(std::in_place);
}

}  // namespace cornu::cli
