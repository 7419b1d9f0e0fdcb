#include "cornu/framework/function.h"

#include <algorithm>
#include <atomic>
#include <mutex>

#include "cornu/base/fork_guard.h"
#include "cornu/framework/internal/batches.h"
#include "cornu/framework/internal/dry_run.h"
#include "cornu/framework/internal/symbolic.h"
#include "cornu/framework/internal/transaction.h"
#include "graph/leaves.h"
#include "runtime/specialization.h"

namespace cornu {
namespace {

using detail::CallBuffers;
using detail::Specialization;

// A function always keeps so many traces. It keeps more while their arguments are small in all,
// since the tables of a plan grow with those.
constexpr std::size_t kAlwaysKept = 32;
constexpr std::size_t kMaxKept = 512;
constexpr std::int64_t kMaxKeptElements = 1 << 22;

// New sizes are routine, but so many traces for other reasons suggest a mistake.
constexpr int kRetracesBeforeWarning = 32;

std::atomic<bool> runs_eagerly = false;

/// Whether a trace or a tape must see the call.
bool is_recorded() {
  const detail::Frame& frame = detail::Frame::current();
  return frame.tracer() != nullptr || frame.is_observed();
}

bool any_symbolic(std::span<const Tree> arguments) {
  bool found = false;
  for (const Tree& argument : arguments) {
    argument.for_each([&](const Tensor& tensor) { found |= detail::is_symbolic(tensor); });
  }
  return found;
}

void check_signature(const FunctionOptions& options, std::span<const Tree> arguments) {
  const std::vector<TensorSpec>& expected = options.input_signature;
  std::size_t count = 0;
  const auto check = [&](const Tensor& tensor) {
    const std::size_t i = count++;
    if (i >= expected.size()) return;
    const bool is_dtype = tensor.dtype() == expected[i].dtype;
    if (is_dtype && tensor.shape().is_compatible_with(expected[i].shape)) return;
    const std::string message =
        detail::concat(options.name, ": the input_signature asks for ", expected[i], " as tensor ",
                       i, ", but got ", tensor.spec(), ".");
    if (is_dtype) throw ShapeError(message);
    throw TypeError(message);
  };
  for (const Tree& argument : arguments) argument.for_each(check);
  if (count != expected.size()) {
    throw TypeError(options.name, ": the input_signature lists ", expected.size(),
                    " tensors, but the arguments hold ", count, ".");
  }
}

}  // namespace

/// A graph function's specializations, of which the least recently used is evicted.
class Function::Cache {
 public:
  Cache(detail::TreeFunction body, FunctionOptions options)
      : body_(std::move(body)), options_(std::move(options)) {}

  int trace_count() const { return trace_count_; }

  Tree call(std::span<const Tree> arguments) {
    if (!options_.input_signature.empty()) check_signature(options_, arguments);
    // A dry run must meet the same random draws as the real step, so neither may replay a trace.
    if (functions_run_eagerly() || detail::DryRun::is_active() || any_symbolic(arguments)) {
      detail::Transaction all_or_nothing;
      Tree result = body_(arguments);
      all_or_nothing.commit();
      return result;
    }
    std::shared_ptr<Specialization> specialization = find(arguments);
    if (!specialization) specialization = specialize(arguments);
    if (is_recorded()) return specialization->apply(arguments);
    return with_buffers(
        [&](CallBuffers& buffers) { return specialization->replay(arguments, buffers); });
  }

  bool call_batches(const Tree& first, std::int64_t count, std::span<std::byte* const> results) {
    if (functions_run_eagerly() || is_recorded()) return false;
    const std::shared_ptr<Specialization> specialization = find({&first, 1});
    return specialization && with_buffers([&](CallBuffers& buffers) {
             return specialization->replay_batches(first, count, results, buffers);
           });
  }

 private:
  /// If `replay` throws, its buffers are dropped, and the next call makes new ones.
  template <typename Replay>
  std::invoke_result_t<Replay, CallBuffers&> with_buffers(const Replay& replay) {
    std::unique_ptr<CallBuffers> buffers = take_buffers();
    auto result = replay(*buffers);
    const std::scoped_lock lock(mutex_);
    idle_buffers_.push_back(std::move(buffers));
    return result;
  }

  std::shared_ptr<Specialization> find(std::span<const Tree> arguments) {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find_if(
        recent_first_, [&](const auto& candidate) { return candidate->matches(arguments); });
    if (found == recent_first_.end()) return nullptr;
    std::rotate(recent_first_.begin(), found, found + 1);
    return recent_first_.front();
  }

  std::shared_ptr<Specialization> trace(std::span<const Tree> arguments) {
    const detail::TraceContext context = detail::TraceContext::current();
    for (const auto& [outer_arguments, outer_context] : being_traced_) {
      if (outer_context == context &&
          std::ranges::equal(outer_arguments, arguments, detail::same_leaves)) {
        throw UsageError(options_.name,
                         " calls itself with the same shapes and plain values, so its ",
                         "trace would never end. Use while_loop, or count down a plain number.");
      }
    }
    being_traced_.emplace_back(arguments, context);
    const auto pop = [](auto* stack) { stack->pop_back(); };
    const std::unique_ptr<decltype(being_traced_), decltype(pop)> until_return(&being_traced_);
    return std::make_shared<Specialization>(body_, arguments);
  }

  std::shared_ptr<Specialization> specialize(std::span<const Tree> arguments) {
    const std::scoped_lock one_trace_at_a_time(tracing_mutex_);
    if (auto traced_meanwhile = find(arguments)) return traced_meanwhile;
    const detail::VariableCreation creation(trace_count_ == 0);
    auto specialization = trace(arguments);
    ++trace_count_;

    std::unique_lock lock(mutex_);
    const bool is_resized = std::ranges::any_of(
        recent_first_, [&](const auto& other) { return other->matches_but_for_sizes(arguments); });
    const std::shared_ptr<Specialization> previous =
        recent_first_.empty() ? nullptr : recent_first_.front();
    recent_first_.insert(recent_first_.begin(), specialization);
    evict_least_recent();
    lock.unlock();
    if (previous && !is_resized && ++retraces_ == kRetracesBeforeWarning) {
      warn(detail::concat(options_.name, " has been traced again ", kRetracesBeforeWarning,
                          " times, and not for new sizes. What changes is ",
                          previous->difference(arguments), ". Pass changing numbers as tensors."));
    }
    return specialization;
  }

  void evict_least_recent() {
    std::size_t kept = 0;
    for (std::int64_t elements = 0; kept < std::min(recent_first_.size(), kMaxKept); ++kept) {
      elements += recent_first_[kept]->argument_elements();
      if (kept >= kAlwaysKept && elements > kMaxKeptElements) break;
    }
    recent_first_.resize(kept);
  }

  std::unique_ptr<CallBuffers> take_buffers() {
    const std::scoped_lock lock(mutex_);
    if (idle_buffers_.empty()) return std::make_unique<CallBuffers>();
    std::unique_ptr<CallBuffers> buffers = std::move(idle_buffers_.back());
    idle_buffers_.pop_back();
    return buffers;
  }

  const detail::TreeFunction body_;
  const FunctionOptions options_;

  std::recursive_mutex tracing_mutex_;  // A body may call its own function.
  std::vector<std::pair<std::span<const Tree>, detail::TraceContext>> being_traced_;
  std::atomic<int> trace_count_ = 0;
  std::int64_t retraces_ = 0;

  std::mutex mutex_;
  std::vector<std::shared_ptr<Specialization>> recent_first_;
  std::vector<std::unique_ptr<CallBuffers>> idle_buffers_;
};

Function::Function(detail::TreeFunction body, FunctionOptions options)
    : cache_(std::make_shared<Cache>(std::move(body), std::move(options))) {}

Tree Function::call(std::span<const Tree> arguments) const {
  if (!cache_) throw UsageError("this Function is empty: give it a body with function().");
  const base::ForkGuard no_fork;  // It takes the locks of its cache and of the packed weights.
  return cache_->call(arguments);
}

bool detail::BatchedCall::run(const Function& function, const Tree& first, std::int64_t count,
                              std::span<std::byte* const> results) {
  const base::ForkGuard no_fork;
  return function.cache_->call_batches(first, count, results);
}

int Function::trace_count() const { return cache_ ? cache_->trace_count() : 0; }

void run_functions_eagerly(bool eagerly) { runs_eagerly = eagerly; }

bool functions_run_eagerly() { return runs_eagerly.load(std::memory_order_relaxed); }

}  // namespace cornu
