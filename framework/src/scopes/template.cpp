#include "cornu/framework/template.h"

#include <mutex>
#include <optional>

#include "cornu/framework/function.h"
#include "cornu/framework/internal/tracer.h"
#include "cornu/framework/internal/variable_body.h"
#include "scopes/sharing.h"

namespace cornu {

struct Template::State {
  void take_scope() {
    if (scope) return;
    const bool is_exact = !options.unique_name.empty();
    scope = detail::Sharing::variable_name(is_exact ? options.unique_name
                                                    : detail::Sharing::claim(name));
  }

  /// The scope of this call's ops: "foo" for the first in a trace, then "foo_1" and so on.
  std::string op_scope() {
    const detail::Tracer* tracer = detail::Frame::current().tracer();
    if (tracer == nullptr) return *scope;
    if (std::exchange(last_trace, tracer->id()) != tracer->id()) calls_in_trace = 0;
    const int earlier = calls_in_trace++;
    return earlier == 0 ? *scope : detail::concat(*scope, '_', earlier);
  }

  Variable create(const VariableMaker& next, const Tensor& value, const VariableOptions& wanted) {
    if (!has_run) return variables.emplace_back(detail::owned(next(value, wanted)));
    if (!wanted.trainable) return next(value, wanted);
    throw UsageError("the template \"", *scope, "\" made the variable \"", wanted.name,
                     "\" after its first call, so its calls would not share it. Use get_variable.");
  }

  Tree run(std::span<const Tree> arguments) {
    // Other threads wait for the first call, which makes the variables.
    std::unique_lock lock(mutex);
    take_scope();
    const VariableScope ops = VariableScope::at(op_scope());
    // After a first call that failed, some of the variables exist.
    const detail::Sharing sharing({.reuse = has_run,
                                   .auto_reuse = !has_run && !variables.empty(),
                                   .custom_getter = options.custom_getter},
                                  VariableScope::current(), *scope);
    const VariableCreatorScope creator(std::bind_front(&State::create, this));
    if (has_run) {
      lock.unlock();
      return body(arguments);
    }
    Tree result = body(arguments);
    has_run = true;
    return result;
  }

  std::string name;
  detail::TreeFunction body;
  TemplateOptions options;
  Function graph_function;

  std::recursive_mutex mutex;
  std::optional<std::string> scope;
  std::vector<Variable> variables;
  bool has_run = false;
  std::uint64_t last_trace = 0;
  int calls_in_trace = 0;
};

Template::Template(std::string name, detail::TreeFunction body, TemplateOptions options)
    : state_(std::make_shared<State>()) {
  if (name.empty()) throw ValueError("a template needs a name");
  state_->name = std::move(name);
  state_->body = std::move(body);
  state_->options = std::move(options);
  if (state_->options.create_scope_now) state_->take_scope();
  if (state_->options.create_graph_function) {
    state_->graph_function =
        Function(std::bind_front(&State::run, state_.get()), {.name = state_->name});
  }
}

Tree Template::call(std::span<const Tree> arguments) const {
  return state_->graph_function ? state_->graph_function.call(arguments) : state_->run(arguments);
}

std::string Template::variable_scope() const {
  const std::scoped_lock lock(state_->mutex);
  return state_->scope.value_or("");
}

std::vector<Variable> Template::variables() const {
  const std::scoped_lock lock(state_->mutex);
  return state_->variables;
}

}  // namespace cornu
