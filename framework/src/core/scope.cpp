#include "cornu/framework/scope.h"

#include <map>
#include <mutex>

#include "cornu/framework/support/text.h"

namespace cornu {
namespace {

constinit thread_local const std::string* innermost_path = nullptr;

}  // namespace

VariableScope::VariableScope(std::string_view name) : VariableScope(current(), name) {}

VariableScope::VariableScope(std::string_view parent, std::string_view name)
    : path_(parent), outer_(innermost_path) {
  if (!parent.empty() && !name.empty()) path_ += '/';
  path_ += name;
  innermost_path = &path_;
}

VariableScope::~VariableScope() { innermost_path = outer_; }

VariableScope VariableScope::at(std::string_view path) { return {"", path}; }

const std::string& VariableScope::current() {
  static const auto* const root = new std::string();
  return *(innermost_path == nullptr ? root : innermost_path);
}

std::string unique_name(std::string_view base) {
  static std::mutex mutex;
  static auto* const uses = new std::map<std::string, int>();
  const std::scoped_lock lock(mutex);
  const int earlier = (*uses)[std::string(base)]++;
  return earlier == 0 ? std::string(base) : detail::concat(base, '_', earlier);
}

}  // namespace cornu
