#include "cornu/framework/scope.h"

#include <map>
#include <mutex>

#include "cornu/framework/support/text.h"

namespace cornu {
namespace {

constinit thread_local const std::string* innermost_path = nullptr;

struct NameUses {
  std::mutex mutex;
  std::map<std::string, int> counts;
};

NameUses& name_uses() {
  static auto* const uses = new NameUses();
  return *uses;
}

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
  const std::scoped_lock lock(name_uses().mutex);
  const int earlier = name_uses().counts[std::string(base)]++;
  return earlier == 0 ? std::string(base) : detail::concat(base, '_', earlier);
}

void reset_unique_names() {
  const std::scoped_lock lock(name_uses().mutex);
  name_uses().counts.clear();
}

}  // namespace cornu
