// Running sums and products. Both are linear recurrences, and so are their derivatives, which
// therefore need no division and hold at zeros.

#include "ops/primitives/scan.h"

#include "cornu/framework/internal/shape_rules.h"
#include "cornu/framework/ops/array.h"
#include "cornu/framework/ops/indexing.h"
#include "cornu/framework/ops/math.h"
#include "cornu/framework/ops/reduce.h"
#include "ops/composites/composite.h"
#include "ops/primitives/reduce.h"
#include "ops/vmap_rule.h"

namespace cornu {
namespace detail {
namespace {

/// `x` with `count` zeros before or after it along `axis`.
Tensor extended(const Tensor& x, int axis, std::int64_t count, bool before) {
  PadWidths widths(x.rank());
  (before ? widths[axis].first : widths[axis].second) = count;
  return pad(x, widths);
}

/// `x` moved one step in the direction of a scan, with a zero at the start.
Tensor delayed(const Tensor& x, CumulativeAttrs scan) {
  if (x.size() == 0) return x;
  const Slice kept = scan.reverse ? Slice{.start = 1} : Slice{.stop = -1};
  return extended(slice_axis(x, scan.axis, kept), scan.axis, 1, !scan.reverse);
}

template <const Op& kOp>
Tensors scan_vmap(Inputs inputs, const Flags& batched, const Attrs& attrs) {
  const auto [axis, reverse] = attrs.as<CumulativeAttrs>();
  return apply_all(kOp, all_batched(inputs, batched), CumulativeAttrs{axis + 1, reverse});
}

template <int kInputs>
std::vector<Sample> scan_samples() {
  const std::vector<Sample::Input> inputs(kInputs, {.shape = {2, 4, 3}});
  return {{inputs, CumulativeAttrs{1, false}}, {inputs, CumulativeAttrs{2, true}}};
}

}  // namespace

const Op kCumsum = {
    .name = "cumsum",
    .traits = kLinear,
    .infer = like_first,
    .vjp =
        [](const Call& call, Inputs cotangents, const Flags&) {
          return apply_all(kCumsum, cotangents, call.attrs.as<CumulativeAttrs>().reversed());
        },
    .vmap = scan_vmap<kCumsum>,
    .samples = scan_samples<1>,
};

const Op kLinearScan = {
    .name = "linear_scan",
    .infer = like_first,
    .vjp = [](const Call& call, Inputs cotangents, const Flags& wanted) -> Tensors {
      const auto scan = call.attrs.as<CumulativeAttrs>();
      const Tensor terms = detail::apply(
          kLinearScan, {delayed(call.inputs[0], scan.reversed()), cotangents[0]}, scan.reversed());
      return {wanted[0] ? terms * delayed(call.outputs[0], scan) : Tensor(), terms};
    },
    .jvp = [](const Call& call, Inputs tangents) -> Tensors {
      Tensor terms = tangents[1];
      if (tangents[0].defined()) {
        const Tensor carried =
            tangents[0] * delayed(call.outputs[0], call.attrs.as<CumulativeAttrs>());
        terms = terms.defined() ? terms + carried : carried;
      }
      return {detail::apply(kLinearScan, {call.inputs[0], terms}, call.attrs)};
    },
    .vmap = scan_vmap<kLinearScan>,
    .samples = scan_samples<2>,
};

}  // namespace detail

Tensor cumsum(const Tensor& x, int axis) {
  return detail::compose(
      "cumsum", detail::as_summable(x),
      [=](const Tensor& x) {
        return detail::apply(detail::kCumsum, {x},
                             detail::CumulativeAttrs{x.shape().axis(axis), false});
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
        return detail::apply(detail::kLinearScan, {x, terms},
                             detail::CumulativeAttrs{along, false});
      },
      axis);
}

}  // namespace cornu
