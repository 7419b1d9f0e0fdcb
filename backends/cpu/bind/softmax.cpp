#include "cornu/kernels/softmax.h"

#include "cpu/bind/binders.h"
#include "ops/primitives/softmax.h"

namespace cornu::detail::cpu {
namespace {

struct LogitRows {
  std::int64_t count;
  std::int64_t classes;
};

/// Binds `kRun(rows, buffers)` for float32. The result may replace input 0 if it is as large.
template <void (*kRun)(LogitRows, const Buffers&)>
Kernel bind_rows(const Signature& signature) {
  const TensorSpec& x = signature.inputs[0];
  if (x.dtype != DType::float32) return {};
  const LogitRows rows{x.shape.without(-1).size(), x.shape[-1]};
  Kernel kernel{.run = [rows](const Buffers& buffers) { kRun(rows, buffers); }};
  if (signature.outputs[0] == x) kernel.in_place.push_back({0, 0});
  return kernel;
}

const std::int32_t* checked_labels(LogitRows rows, const Buffers& buffers) {
  const auto* const labels = buffers.in<std::int32_t>(1);
  for (std::int64_t row = 0; row < rows.count; ++row) {
    if (labels[row] < 0 || labels[row] >= rows.classes) {
      throw ValueError("expected labels from 0 to ", rows.classes - 1, " for ", rows.classes,
                       " classes, but got ", labels[row],
                       ". Number the classes from 0, with one output for each.");
    }
  }
  return labels;
}

template <void (*kRun)(LogitRows, const Buffers&)>
Kernel bind_labelled_rows(const Signature& signature) {
  Kernel kernel = bind_rows<kRun>(signature);
  kernel.may_throw = true;
  return kernel;
}

void run_softmax(LogitRows rows, const Buffers& at) {
  kernels::softmax(at.in<float>(0), rows.count, rows.classes, at.out<float>());
}

void run_log_softmax(LogitRows rows, const Buffers& at) {
  kernels::log_softmax(at.in<float>(0), rows.count, rows.classes, at.out<float>());
}

void run_softmax_gradient(LogitRows rows, const Buffers& at) {
  kernels::softmax_gradient(at.in<float>(0), at.in<float>(1), rows.count, rows.classes,
                            at.out<float>());
}

void run_crossentropy(LogitRows rows, const Buffers& at) {
  kernels::sparse_crossentropy(checked_labels(rows, at), at.in<float>(0), rows.count, rows.classes,
                               at.out<float>());
}

void run_crossentropy_gradient(LogitRows rows, const Buffers& at) {
  kernels::sparse_crossentropy_gradient(checked_labels(rows, at), at.in<float>(0), at.in<float>(2),
                                        rows.count, rows.classes, at.out<float>());
}

}  // namespace

void add_softmax_kernels(KernelTable& table) {
  table[&kSoftmax] = bind_rows<run_softmax>;
  table[&kLogSoftmax] = bind_rows<run_log_softmax>;
  table[&kSoftmaxGradient] = bind_rows<run_softmax_gradient>;
  table[&kCrossentropy] = bind_labelled_rows<run_crossentropy>;
  table[&kCrossentropyGradient] = bind_labelled_rows<run_crossentropy_gradient>;
}

}  // namespace cornu::detail::cpu
