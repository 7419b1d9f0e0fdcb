#include "cornu/framework/gradient_tape.h"

#include <unordered_map>
#include <utility>

#include "cornu/framework/internal/tape.h"
#include "cornu/framework/internal/tensor_body.h"
#include "cornu/framework/internal/tracer.h"
#include "cornu/framework/internal/variable_body.h"
#include "cornu/framework/ops/array.h"
#include "cornu/framework/ops/math.h"
#include "sharding/gradient_buckets.h"

namespace cornu {
namespace {

using detail::Cotangent;
using detail::VariableBody;

void require_floating(const TensorSpec& spec, std::string_view role) {
  if (!is_floating(spec.dtype)) {
    throw TypeError("GradientTape: ", role, " must be floating-point, but is ", spec,
                    ". Use cast() first.");
  }
}

}  // namespace

Gradient::Gradient(Variable variable, Tensor dense)
    : variable_(std::move(variable)), dense_(std::move(dense)) {}

Gradient::Gradient(Variable variable, IndexedSlices slices)
    : variable_(std::move(variable)), slices_(std::move(slices)) {
  if (!slices_->dense_shape.has_rank()) slices_->dense_shape = variable_.shape();
}

Tensor Gradient::dense() const { return slices_ ? to_dense(*slices_) : dense_; }

/// A tape that also knows which tensors are the values of which variables.
class GradientTape::Recorder final : public detail::Tape {
 public:
  struct Reads {
    Variable variable;  // Keeps its identity from being reused.
    std::vector<Tensor> values;
  };

  explicit Recorder(const GradientTapeOptions& options) : options_(options) {
    if (const detail::Tracer* tracer = detail::Frame::current().tracer()) trace_ = tracer->id();
  }

  void observe_read(const Variable& variable, const Tensor& value) override {
    const bool is_watched = reads_.contains(&VariableBody::of(variable)) ||
                            (options_.watch_accessed_variables && is_floating(variable.dtype()) &&
                             variable.trainable());
    if (!is_watched) return;
    std::vector<Tensor>& values = watch_variable(variable).values;
    if (values.empty()) read_variables_.push_back(variable);
    if (values.empty() || detail::TensorBody::id(values.back()) != detail::TensorBody::id(value)) {
      values.push_back(value);
      watch(value);
    }
  }

  Reads& watch_variable(const Variable& variable) {
    return reads_.try_emplace(&VariableBody::of(variable), Reads{variable, {}}).first->second;
  }

  void pause_for_user() {
    ++user_pauses_;
    pause();
  }

  void resume_for_user() {
    if (user_pauses_ == 0) throw UsageError("GradientTape: resume() needs an earlier pause().");
    --user_pauses_;
    resume();
  }

  const std::vector<Variable>& read_variables() const { return read_variables_; }

  /// Each value that `variable` had when it was read.
  detail::Inputs values_of(const Variable& variable) const {
    const auto found = reads_.find(&VariableBody::of(variable));
    return found == reads_.end() ? detail::Inputs() : found->second.values;
  }

  std::vector<Cotangent> differentiate(const Tensor& target, detail::Inputs sources,
                                       const Tensor& weights, const Receiver& receive = {}) {
    if (is_consumed_) {
      throw UsageError("GradientTape: gradient() was called before, and freed what was recorded. ",
                       "Make the tape with {.persistent = true} to call it again.");
    }
    require_floating(target.spec(), "the target");
    const detail::TensorBody& body = detail::TensorBody::of(target);
    if (body.kind == detail::TensorBody::Kind::traced && body.trace > trace_) {
      throw UsageError(
          "GradientTape: the target is computed in a graph function, branch or loop ",
          "that began after the tape, which cannot see into it. Make the tape inside, ",
          "or return the target and differentiate outside.");
    }
    if (weights.defined() && weights.shape() != target.shape()) {
      throw ShapeError("GradientTape: the weights must have the target's shape, ", target.shape(),
                       ", but have ", weights.shape(), ".");
    }
    const Tensor seed = weights.defined() ? cast(weights, target.dtype()) : ones_like(target);
    if (!options_.persistent) {
      is_consumed_ = true;
      pause();
      reads_.clear();  // Lets an update in the tape's scope work in place.
    }
    return backward({&target, 1}, {&seed, 1}, sources, !options_.persistent, receive);
  }

 private:
  GradientTapeOptions options_;
  std::uint64_t trace_ = 0;  // The trace in which it was made. Later ones have larger ids.
  bool is_consumed_ = false;
  int user_pauses_ = 0;
  std::unordered_map<const VariableBody*, Reads> reads_;
  std::vector<Variable> read_variables_;
};

GradientTape::GradientTape(const GradientTapeOptions& options)
    : recorder_(std::make_unique<Recorder>(options)) {}

GradientTape::~GradientTape() = default;

void GradientTape::watch(const Tensor& tensor) {
  require_floating(tensor.spec(), "a watched tensor");
  recorder_->watch(tensor);
}

void GradientTape::watch(const Variable& variable) {
  require_floating(variable.spec(), "a watched variable");
  recorder_->watch_variable(variable);
}

std::vector<Variable> GradientTape::watched_variables() const {
  return recorder_->read_variables();
}

void GradientTape::pause() { recorder_->pause_for_user(); }

void GradientTape::resume() { recorder_->resume_for_user(); }

Tensor GradientTape::gradient(const Tensor& target, const Tensor& source, const Tensor& weights) {
  return gradient(target, std::vector{source}, weights)[0];
}

Tensor GradientTape::gradient(const Tensor& target, const Variable& source, const Tensor& weights) {
  return gradient(target, std::vector{source}, weights)[0].dense();
}

std::vector<Tensor> GradientTape::gradient(const Tensor& target, const std::vector<Tensor>& sources,
                                           const Tensor& weights) {
  std::vector<Tensor> gradients;
  for (const Cotangent& sum : recorder_->differentiate(target, sources, weights)) {
    gradients.push_back(sum.dense());
  }
  return gradients;
}

Gradients GradientTape::gradient(const Tensor& target, const std::vector<Variable>& sources,
                                 const Tensor& weights) {
  std::vector<Tensor> values;
  std::vector<std::size_t> owners;
  Gradients gradients;
  for (const Variable& source : sources) {
    for (const Tensor& value : recorder_->values_of(source)) {
      values.push_back(value);
      owners.push_back(gradients.size());
    }
    gradients.emplace_back(source, Tensor());
  }
  detail::GradientBuckets buckets(gradients);
  Cotangent sum;
  const auto receive = [&](std::size_t value, const Cotangent& term) {
    const Cotangent later = std::exchange(sum, term);
    sum.add(later);
    const std::size_t i = owners[value];
    if (value > 0 && owners[value - 1] == i) return;
    gradients[i] =
        sum.is_sparse() ? Gradient(sources[i], sum.slices()) : Gradient(sources[i], sum.dense());
    sum = {};
    buckets.add(i);
  };
  try {
    recorder_->differentiate(target, values, weights, receive);
  } catch (...) {
    buckets.abandon();
    throw;
  }
  buckets.finish();
  return gradients;
}

Gradients GradientTape::gradient(const Tensor& target, std::initializer_list<Variable> sources,
                                 const Tensor& weights) {
  return gradient(target, std::vector<Variable>(sources), weights);
}

}  // namespace cornu
