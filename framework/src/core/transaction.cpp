#include "cornu/framework/internal/transaction.h"

#include "cornu/framework/internal/variable_body.h"

namespace cornu::detail {
namespace {

constinit thread_local Transaction* innermost = nullptr;

}  // namespace

Transaction::Transaction() : frame_(&Frame::current()), outer_(std::exchange(innermost, this)) {}

Transaction::~Transaction() {
  innermost = outer_;
  for (auto& [identity, old] : old_values_) {
    VariableBody::of(old.first).replace_value(std::move(old.second));
  }
}

void Transaction::record(const Variable& variable) {
  for (Transaction* open = innermost; open != nullptr; open = open->outer_) {
    if (open->frame_ != &Frame::current()) continue;
    VariableBody& body = VariableBody::of(variable);
    open->old_values_.try_emplace(&body, variable, body.value());
  }
}

}  // namespace cornu::detail
