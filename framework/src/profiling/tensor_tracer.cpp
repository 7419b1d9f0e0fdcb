#include "cornu/framework/tensor_tracer.h"

#include <algorithm>
#include <cmath>

#include "cornu/framework/internal/kernel_hook.h"
#include "profiling/columns.h"

namespace cornu {
namespace {

double norm_of(const Tensor& tensor) {
  // Squares of large but finite doubles must not overflow.
  long double sum = 0;
  for (const long double element : tensor.to_vector<double>()) sum += element * element;
  return static_cast<double>(std::sqrt(sum));
}

std::optional<std::string> first_where(const std::vector<TracedValue>& values,
                                       bool (*holds)(double)) {
  const auto found = std::ranges::find_if(values, holds, &TracedValue::norm);
  return found == values.end() ? std::nullopt : std::optional(found->op);
}

}  // namespace

class TensorTracer::Recorder final : public detail::KernelHook {
 public:
  Recorder() : KernelHook(true) {}

  std::vector<TracedValue> values;

 private:
  void intercept(const detail::KernelInfo& info, detail::Backend& backend,
                 const detail::Buffers& buffers, FunctionRef<void()> run) override {
    run();
    for (std::size_t i = 0; i < info.outputs.size(); ++i) {
      if (!is_floating(info.outputs[i].dtype)) continue;
      const Tensor output = Tensor::written_by(info.outputs[i], [&](std::span<std::byte> bytes) {
        backend.copy(bytes.data(), buffers.outputs[i], bytes.size(),
                     detail::Backend::Direction::download);
      });
      values.push_back({info.name(), output.spec(), norm_of(output)});
    }
  }
};

TensorTracer::TensorTracer() : recorder_(std::make_unique<Recorder>()) {}

TensorTracer::~TensorTracer() = default;

const std::vector<TracedValue>& TensorTracer::values() const { return recorder_->values; }

std::optional<std::string> TensorTracer::first_nan() const {
  return first_where(values(), [](double norm) { return std::isnan(norm); });
}

std::optional<std::string> TensorTracer::first_non_finite() const {
  return first_where(values(), [](double norm) { return !std::isfinite(norm); });
}

std::string TensorTracer::table() const {
  std::vector<std::vector<std::string>> cells = {{"Op", "Output", "Norm"}};
  for (const TracedValue& value : values()) {
    cells.push_back(
        {value.op, to_string(value.spec), detail::concat(static_cast<float>(value.norm))});
  }
  return detail::in_columns(cells);
}

}  // namespace cornu
