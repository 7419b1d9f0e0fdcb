#include "cornu/framework/profiler.h"

#include <algorithm>
#include <chrono>
#include <map>
#include <set>

#include "cornu/framework/config.h"
#include "cornu/framework/internal/kernel_hook.h"
#include "cornu/framework/internal/tensor_body.h"
#include "profiling/columns.h"

namespace cornu {
namespace {

using detail::concat;
using detail::KernelInfo;
using detail::with_decimals;
using Clock = std::chrono::steady_clock;

constexpr std::size_t kMaxEvents = 1'000'000;

double seconds(Clock::duration duration) { return std::chrono::duration<double>(duration).count(); }

double flops_of(const KernelInfo& info) {
  const bool counts_elements = info.flops == 0 && info.op->has(detail::kElementwise);
  return counts_elements ? static_cast<double>(info.outputs[0].shape.size()) : info.flops;
}

double bytes_of(const KernelInfo& info) {
  std::size_t bytes = 0;
  for (const TensorSpec& spec : info.inputs) bytes += detail::byte_size(spec);
  for (const TensorSpec& spec : info.outputs) bytes += detail::byte_size(spec);
  return static_cast<double>(bytes);
}

/// The scope of the layer that a kernel belongs to, in the forward or the backward pass.
std::string without_gradients(std::string scope) {
  constexpr std::string_view kSuffix = "/gradient";
  while (scope.ends_with(kSuffix)) scope.resize(scope.size() - kSuffix.size());
  return scope.empty() ? "(no scope)" : scope;
}

}  // namespace

class Profiler::Recorder final : public detail::KernelHook {
 public:
  struct Kernel {
    std::string op;
    std::string scope;
    ProfileRow totals;
  };

  Recorder() : KernelHook(false) {}

  std::vector<ProfileRow> grouped(FunctionRef<std::string(const Kernel&)> name_of) const {
    std::map<std::string, ProfileRow> groups;
    for (const auto& [key, kernel] : kernels_) {
      const std::string name = name_of(kernel);
      ProfileRow& row = groups.try_emplace(name, ProfileRow{name}).first->second;
      row.calls += kernel.totals.calls;
      row.seconds += kernel.totals.seconds;
      row.flops += kernel.totals.flops;
      row.bytes += kernel.totals.bytes;
      row.parameters += kernel.totals.parameters;
    }
    std::vector<ProfileRow> rows;
    rows.reserve(groups.size());
    for (auto& [name, row] : groups) rows.push_back(std::move(row));
    std::ranges::sort(rows, std::greater<>(), &ProfileRow::seconds);
    return rows;
  }

  std::string chrome_trace() const {
    std::string events;
    for (const Event& event : events_) {
      events += concat(events.empty() ? "" : ",\n", R"({"name": )",
                       Config(event.kernel->totals.name).to_json(), R"(, "cat": ")",
                       event.kernel->op, R"(", "ph": "X", "pid": 0, "tid": 0, "ts": )",
                       with_decimals(1e6 * seconds(event.start - began_), 3), R"(, "dur": )",
                       with_decimals(1e6 * seconds(event.duration), 3), '}');
    }
    return concat("{\"traceEvents\": [\n", events, "\n]}\n");
  }

 private:
  struct Event {
    const Kernel* kernel;
    Clock::time_point start;
    Clock::duration duration;
  };

  void intercept(const KernelInfo& info, detail::Backend& backend, const detail::Buffers&,
                 FunctionRef<void()> run) override {
    const Clock::duration before = std::exchange(nested_, {});
    const Clock::time_point start = Clock::now();
    const KernelInfo* const outer = std::exchange(running_, &info);
    try {
      run();
      backend.synchronize();
    } catch (...) {
      running_ = outer;
      throw;
    }
    running_ = outer;
    const Clock::duration duration = Clock::now() - start;

    const std::string name =
        info.outputs.empty() ? info.name() : concat(info.name(), ' ', info.outputs[0].shape);
    Kernel& kernel =
        kernels_.try_emplace(name, Kernel{std::string(info.op_name()), info.scope, {name}})
            .first->second;
    ++kernel.totals.calls;
    kernel.totals.seconds += seconds(duration - nested_);
    kernel.totals.flops += flops_of(info) * info.copies;
    kernel.totals.bytes += bytes_of(info) * info.copies;
    kernel.totals.parameters += count_new_parameters(info, outer);
    if (events_.size() < kMaxEvents) events_.push_back({&kernel, start, duration});
    nested_ = before + (Clock::now() - start);
  }

  std::int64_t count_new_parameters(const KernelInfo& info, const KernelInfo* outer) {
    std::int64_t count = 0;
    const auto add = [&](const detail::Parameter& parameter) {
      if (parameter.identity != nullptr && counted_.insert(parameter.identity).second)
        count += parameter.size;
    };
    for (const detail::Parameter& parameter : info.parameters) {
      add(parameter);
      if (parameter.identity != nullptr || outer == nullptr) continue;
      for (const detail::Parameter& meant : outer->parameters) {
        if (meant.input == parameter.input) add(meant);
      }
    }
    return count;
  }

  const KernelInfo* running_ = nullptr;
  Clock::time_point began_ = Clock::now();
  Clock::duration nested_ = {};  // Spent so far inside the kernel that is running.
  std::map<std::string, Kernel> kernels_;
  std::set<const void*> counted_;
  std::vector<Event> events_;
};

Profiler::Profiler() : recorder_(std::make_unique<Recorder>()) {}

Profiler::~Profiler() = default;

std::vector<ProfileRow> Profiler::by_op() const {
  return recorder_->grouped([](const Recorder::Kernel& kernel) { return kernel.op; });
}

std::vector<ProfileRow> Profiler::by_scope() const {
  return recorder_->grouped(
      [](const Recorder::Kernel& kernel) { return without_gradients(kernel.scope); });
}

std::vector<ProfileRow> Profiler::by_kernel() const {
  return recorder_->grouped([](const Recorder::Kernel& kernel) { return kernel.totals.name; });
}

std::string Profiler::table() const {
  return concat(to_string(by_op(), "Op"), '\n', to_string(by_scope(), "Scope"));
}

std::string Profiler::chrome_trace() const { return recorder_->chrome_trace(); }

std::string to_string(const std::vector<ProfileRow>& rows, const std::string& title) {
  double total = 0;
  for (const ProfileRow& row : rows) total += row.seconds;
  const auto ratio = [](double amount, double whole) {
    return with_decimals(whole > 0 ? amount / whole : 0, 1);
  };
  std::vector<std::vector<std::string>> cells = {
      {title, "Calls", "ms", "%", "MFLOP", "GFLOP/s", "MB", "GB/s", "Parameters"}};
  for (const ProfileRow& row : rows) {
    cells.push_back({row.name, concat(row.calls), with_decimals(1e3 * row.seconds, 3),
                     ratio(100 * row.seconds, total), ratio(row.flops, 1e6),
                     ratio(row.flops, 1e9 * row.seconds), ratio(row.bytes, 1e6),
                     ratio(row.bytes, 1e9 * row.seconds), concat(row.parameters)});
  }
  return detail::in_columns(cells);
}

}  // namespace cornu
