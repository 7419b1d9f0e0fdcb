#include "cornu/framework/shared_variables.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <mutex>

#include "cornu/framework/internal/registry.h"
#include "cornu/framework/internal/shard.h"
#include "cornu/framework/internal/variable_body.h"
#include "cornu/framework/ops/array.h"
#include "cornu/framework/random.h"
#include "scopes/sharing.h"

namespace cornu {
namespace detail {

struct VariableStore {
  static VariableStore& of(const Container& container) { return *container.store_; }
  static Container default_container() {
    static const auto* const container = new Container(std::make_shared<VariableStore>());
    return *container;
  }

  std::uint64_t id = 0;  // 0 for the default one, whose variables may be used anywhere.
  std::recursive_mutex mutex;
  std::map<std::string, Variable, std::less<>> by_name;
  std::vector<Variable> in_order;
  std::map<std::string, int> claims;
};

}  // namespace detail

namespace {

using detail::Sharing;
using detail::VariableStore;

constinit thread_local const Container* innermost_container = nullptr;
constinit thread_local Sharing* innermost_sharing = nullptr;

VariableStore& current_store() { return VariableStore::of(Container::current()); }

std::string_view bare(std::string_view name) {
  return name.ends_with(":0") ? name.substr(0, name.size() - 2) : name;
}

/// Glorot uniform for floating-point variables, and zeros for others.
Tensor default_value(const Shape& shape, DType dtype) {
  if (!is_floating(dtype) || shape.size() == 0) return zeros(shape, dtype);
  std::int64_t fans = 2 * shape.size();
  if (shape.rank() >= 2) fans = shape.slice(0, -2).size() * (shape[-2] + shape[-1]);
  const double limit = std::sqrt(6.0 / fans);
  return random::uniform(shape, -limit, limit, dtype);
}

Variable reuse(const VariableRequest& request) {
  Variable found = find_variable(request.name);
  const auto mismatch = [&] {
    return detail::concat("expected to reuse \"", request.name, "\" as ",
                          TensorSpec{request.shape, request.options.dtype}, ", but it is ",
                          found.spec());
  };
  if (!request.shape.is_compatible_with(found.shape())) throw ShapeError(mismatch());
  if (request.options.dtype != found.dtype()) throw TypeError(mismatch());
  return found;
}

Variable create(const VariableRequest& request) {
  const auto& [name, shape, options] = request;
  if (current_store().by_name.contains(name)) {
    throw ValueError("the variable \"", name, "\" already exists. To share it, set `reuse` on its ",
                     "VariableScope or use make_template.");
  }
  if (!shape.is_known()) {
    throw ShapeError("the new variable \"", name, "\" needs a known shape, but was given ", shape);
  }
  const Tensor value = [&] {
    const detail::Frame outside_traces;
    const detail::ShardScope alike_on_all_ranks;
    return (options.initializer ? options.initializer : default_value)(request.shape,
                                                                       request.options.dtype);
  }();
  if (value.spec() != TensorSpec{shape, options.dtype}) {
    throw ShapeError("the initializer of \"", name, "\" should give ",
                     TensorSpec{shape, options.dtype}, ", but gave ", value.spec());
  }
  const VariableScope root = VariableScope::at("");
  Variable variable(value, {.name = name, .trainable = options.trainable});
  share_variable(variable, name);
  return variable;
}

}  // namespace

Sharing::Sharing(const VariableScopeOptions& options, std::string path, std::string variable_path)
    : options_(options),
      path_(std::move(path)),
      variable_path_(std::move(variable_path)),
      outer_(std::exchange(innermost_sharing, this)) {
  if (outer_ != nullptr && !options.reuse && !options.auto_reuse) {
    options_.reuse = outer_->options_.reuse;
    options_.auto_reuse = outer_->options_.auto_reuse;
  }
}

Sharing::~Sharing() { innermost_sharing = outer_; }

std::string Sharing::variable_name(std::string_view name) {
  std::string full = VariableScope(bare(name)).current();
  const Sharing* sharing = innermost_sharing;
  if (sharing != nullptr && (full + '/').starts_with(sharing->path_ + '/')) {
    full.replace(0, sharing->path_.size(), sharing->variable_path_);
  }
  return full;
}

std::string Sharing::claim(std::string_view name) {
  VariableStore& store = current_store();
  const std::scoped_lock lock(store.mutex);
  auto& claims = innermost_sharing != nullptr ? innermost_sharing->claims_ : store.claims;
  const int earlier = claims[variable_name(name)]++;
  return earlier == 0 ? std::string(name) : concat(name, '_', earlier);
}

Variable Sharing::get(const Sharing* sharing, const VariableRequest& request) {
  for (; sharing != nullptr; sharing = sharing->outer_) {
    if (!sharing->options_.custom_getter) continue;
    return sharing->options_.custom_getter(
        [sharing](const VariableRequest& passed) { return get(sharing->outer_, passed); }, request);
  }
  VariableStore& store = current_store();
  const std::scoped_lock lock(store.mutex);
  const VariableScopeOptions* rules = innermost_sharing ? &innermost_sharing->options_ : nullptr;
  const bool reuses =
      rules != nullptr && (rules->auto_reuse ? store.by_name.contains(request.name) : rules->reuse);
  return reuses ? reuse(request) : create(request);
}

VariableScope::VariableScope(std::string_view name, const VariableScopeOptions& options)
    : VariableScope(options.unique ? Sharing::claim(name) : std::string(name)) {
  sharing_ = std::make_shared<Sharing>(options, path_, Sharing::variable_name(""));
}

Variable get_variable(std::string_view name, const Shape& shape,
                      const GetVariableOptions& options) {
  if (name.empty()) throw ValueError("get_variable needs a name");
  return Sharing::get(innermost_sharing, {Sharing::variable_name(name), shape, options});
}

void share_variable(const Variable& variable, std::string_view shared_name) {
  detail::VariableBody& body = detail::VariableBody::of(variable);
  body.check_container();
  VariableStore& store = current_store();
  const std::scoped_lock lock(store.mutex);
  if (store.by_name.try_emplace(std::string(bare(shared_name)), variable).first->second !=
      variable) {
    throw ValueError("another variable already has the shared name \"", shared_name, '"');
  }
  if (std::ranges::count(store.in_order, variable) == 0) store.in_order.push_back(variable);
  body.container = store.id;
  body.has_owner = true;
}

Variable find_variable(std::string_view shared_name) {
  VariableStore& store = current_store();
  const std::scoped_lock lock(store.mutex);
  const auto found = store.by_name.find(bare(shared_name));
  if (found != store.by_name.end()) return found->second;
  std::vector<std::string> known;
  for (const auto& entry : store.by_name) known.push_back(entry.first);
  throw NotFoundError("the current container has no variable \"", shared_name, "\".",
                      detail::suggestion(shared_name, known));
}

Container::Container() : store_(std::make_shared<VariableStore>()) {
  static std::atomic<std::uint64_t> count = 0;
  store_->id = ++count;
}

std::vector<Variable> Container::variables() const {
  const std::scoped_lock lock(store_->mutex);
  return store_->in_order;
}

Container Container::current() {
  return innermost_container != nullptr ? *innermost_container : VariableStore::default_container();
}

ContainerScope::ContainerScope(Container container)
    : container_(std::move(container)),
      outer_(std::exchange(innermost_container, &container_)),
      outer_id_(std::exchange(detail::TraceContext::current().container, current_store().id)) {}

ContainerScope::~ContainerScope() {
  innermost_container = outer_;
  detail::TraceContext::current().container = outer_id_;
}

}  // namespace cornu
