// Running sums and products. Both are linear recurrences, and so are their derivatives, which
// therefore need no division and hold at zeros.

#include "cornu/framework/internal/shape_rules.h"
#include "cornu/framework/ops/array.h"
#include "cornu/framework/ops/indexing.h"
#include "cornu/framework/ops/math.h"
#include "cornu/framework/ops/reduce.h"
#include "ops/array.h"
#include "ops/batching.h"
#include "ops/composite.h"
#include "ops/families.h"

namespace cornu {
namespace detail {
namespace {

struct ScanAttrs {
  int axis;
  bool backwards;

  ScanAttrs reversed() const { return {axis, !backwards}; }
  bool operator==(const ScanAttrs&) const = default;
};

/// `x` with `count` zeros before or after it along `axis`.
Tensor extended(const Tensor& x, int axis, std::int64_t count, bool before) {
  PadWidths widths(x.rank());
  (before ? widths[axis].first : widths[axis].second) = count;
  return pad(x, widths);
}

/// `x` moved one step in the direction of a scan, with a zero at the start.
Tensor delayed(const Tensor& x, ScanAttrs scan) {
  if (x.size() == 0) return x;
  const Slice kept = scan.backwards ? Slice{.start = 1} : Slice{.stop = -1};
  return extended(slice_axis(x, scan.axis, kept), scan.axis, 1, !scan.backwards);
}

template <const Op& kOp>
Tensors batch_scan(Inputs inputs, const Flags& batched, const Attrs& attrs) {
  const auto [axis, backwards] = attrs.as<ScanAttrs>();
  return apply_all(kOp, all_batched(inputs, batched), ScanAttrs{axis + 1, backwards});
}

template <int kInputs>
std::vector<Sample> scan_samples() {
  const std::vector<Sample::Input> inputs(kInputs, {.shape = {2, 4, 3}});
  return {{inputs, ScanAttrs{1, false}}, {inputs, ScanAttrs{2, true}}};
}

const Op kCumsum = {
    .name = "cumsum",
    .traits = kLinear,
    .infer = like_first,
    .reverse =
        [](const Call& call, Inputs cotangents, const Flags&) {
          return apply_all(kCumsum, cotangents, call.attrs.as<ScanAttrs>().reversed());
        },
    .batch = batch_scan<kCumsum>,
    .samples = scan_samples<1>,
};

/// y[i] = factors[i] * y[i - 1] + terms[i], of the inputs `factors` and `terms`.
const Op kRecurrence = {
    .name = "recurrence",
    .infer = like_first,
    .reverse = [](const Call& call, Inputs cotangents, const Flags& wanted) -> Tensors {
      const auto scan = call.attrs.as<ScanAttrs>();
      const Tensor terms = detail::apply(
          kRecurrence, {delayed(call.inputs[0], scan.reversed()), cotangents[0]}, scan.reversed());
      return {wanted[0] ? terms * delayed(call.outputs[0], scan) : Tensor(), terms};
    },
    .forward = [](const Call& call, Inputs tangents) -> Tensors {
      Tensor terms = tangents[1];
      if (tangents[0].defined()) {
        const Tensor carried = tangents[0] * delayed(call.outputs[0], call.attrs.as<ScanAttrs>());
        terms = terms.defined() ? terms + carried : carried;
      }
      return {detail::apply(kRecurrence, {call.inputs[0], terms}, call.attrs)};
    },
    .batch = batch_scan<kRecurrence>,
    .samples = scan_samples<2>,
};

Kernel bind_scan(const Signature& signature) {
  const auto& [shape, dtype] = signature.outputs[0];
  if (size_of(dtype) == 2) return {};
  const auto scan = signature.attrs.as<ScanAttrs>();
  return {.run = [lines = lines_along(shape, scan.axis), type = kernel_type(dtype), scan,
                  terms = signature.inputs.size() - 1](const Buffers& buffers) {
    kernels::scan(type, terms == 0 ? nullptr : buffers.inputs[0], buffers.inputs[terms], lines,
                  scan.backwards, buffers.outputs[0]);
  }};
}

}  // namespace

void add_scan_ops(OpRegistry& registry) {
  registry.add(kCumsum, bind_scan);
  registry.add(kRecurrence, bind_scan);
}

}  // namespace detail

Tensor cumsum(const Tensor& x, int axis) {
  return detail::compose(
      "cumsum", detail::as_summable(x),
      [=](const Tensor& x) {
        return detail::apply(detail::kCumsum, {x}, detail::ScanAttrs{x.shape().axis(axis), false});
      },
      axis);
}

Tensor cumprod(const Tensor& x, int axis) {
  return detail::compose(
      "cumprod", detail::as_summable(x),
      [=](const Tensor& x) {
        const int along = x.shape().axis(axis);
        if (x.size() == 0) return x;
        const Tensor first = slice_axis(x, along, {.stop = 1});
        const Tensor terms = detail::extended(first, along, x.dim(along) - 1, false);
        return detail::apply(detail::kRecurrence, {x, terms}, detail::ScanAttrs{along, false});
      },
      axis);
}

}  // namespace cornu
