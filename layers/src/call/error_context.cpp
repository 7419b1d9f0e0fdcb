#include "call/error_context.h"

#include <algorithm>

#include "call/call_context.h"

namespace cornu::detail {
namespace {

/// Whether `file` is one of the library's own sources, whose lines mean nothing to a user.
bool is_library_source(std::string_view file) {
  constexpr std::string_view kHere = __FILE__;
  constexpr std::string_view kRoot = kHere.substr(0, kHere.rfind("layers/src/"));
  if (!file.starts_with(kRoot)) return false;
  file.remove_prefix(kRoot.size());
  return file.substr(std::min(file.find('/'), file.size())).starts_with("/src/");
}

}  // namespace

void add_call_context(Error& error, const CallContext& call, const CallSite& site) {
  if (error.what() != call.inner_error) {
    error.add_context(concat(call.state.layer.class_name(), " \"", VariableScope::current(), '"'));
  }
  constexpr std::string_view kCalledFrom = "called from ";
  if (site.line > 0 && !is_library_source(site.file) &&
      std::string_view(error.what()).find(kCalledFrom) == std::string_view::npos) {
    const std::string_view file = site.file;
    error.add_note(concat(kCalledFrom, file.substr(file.rfind('/') + 1), ':', site.line));
  }
  if (call.outer != nullptr) call.outer->inner_error = error.what();
}

}  // namespace cornu::detail
