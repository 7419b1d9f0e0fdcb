#include "serialization/problems.h"

#include "cornu/framework/internal/causes.h"

namespace cornu::detail {
namespace {

std::string describe_problems(const std::vector<std::string>& messages) {
  const std::vector<std::string> causes = distinct_causes(messages);
  if (causes.size() == 1) return causes[0];
  std::string text = concat("there are ", causes.size(), " problems:");
  for (const std::string& cause : causes) text += "\n  - " + cause;
  return text;
}

}  // namespace

ProblemList::ProblemList(std::vector<std::string> messages)
    : UnsupportedError(describe_problems(messages)), messages_(std::move(messages)) {}

void Problems::attempt(FunctionRef<void()> action) {
  try {
    action();
  } catch (const ProblemList& inner) {
    messages_.insert(messages_.end(), inner.messages().begin(), inner.messages().end());
  } catch (const Error& error) {
    messages_.emplace_back(error.what());
  }
}

void Problems::report() const {
  if (!messages_.empty()) throw ProblemList(messages_);
}

}  // namespace cornu::detail
