#include "cornu/framework/internal/warn_once.h"

#include <mutex>
#include <set>

#include "cornu/framework/error.h"

namespace cornu::detail {

void warn_once(std::string_view message) {
  static std::mutex mutex;
  static auto* const given = new std::set<std::string>();
  std::unique_lock lock(mutex);
  const bool is_new = given->emplace(message).second;
  lock.unlock();
  if (is_new) warn(message);
}

}  // namespace cornu::detail
