// Order statistics, covariances, and reductions by segment.

#include "cornu/framework/ops/statistics.h"

#include <algorithm>

#include "cornu/framework/numbers.h"
#include "cornu/framework/ops.h"
#include "keras_ops/math/families.h"

namespace cornu::detail {
namespace {

using Quantiles = Tensor(const Tensor&, const Tensor&, const QuantileOptions&);

/// The argument "q", over `whole`. Plain numbers keep all their digits, and are checked at once.
Tensor fractions_of(OpArguments& in, double whole) {
  if (!in["q"].flatten().empty() || in["q"].is_none()) {
    return whole == 1 ? in.tensor("q") : in.tensor("q") / whole;
  }
  const auto numbers = in.setting<Numbers>("q");
  for (const double q : numbers.values()) {
    if (!(q >= 0 && q <= whole)) throw ValueError("`q` must be from 0 to ", whole, ", but is ", q);
  }
  return numbers.as(DType::float64) / whole;
}

void add_quantiles(OpTable& table, std::string_view name, Quantiles* function, double whole) {
  table.add(kNumpy, name, "(x, q, axis, method, keepdims)", [=](OpArguments& in) {
    return function(in.tensor(), fractions_of(in, whole),
                    {.axes = in.axes(),
                     .keepdims = in.setting("keepdims", false),
                     .method = in.setting<std::string>("method", "linear")});
  });
}

std::int64_t segment_count(OpArguments& in, const Tensor& ids) {
  if (!in["num_segments"].is_none()) return in.setting<std::int64_t>("num_segments");
  if (!ids.has_values()) {
    throw ValueError("`num_segments` must be given here, since the ids have no values yet");
  }
  std::int64_t largest = -1;
  for (const std::int64_t id : ids.to_vector<std::int64_t>()) largest = std::max(largest, id);
  return std::min(largest, INT64_MAX - 1) + 1;
}

}  // namespace

void add_statistics_ops(OpTable& table) {
  table.add_unary(kNumpy, {{"Corrcoef", corrcoef}, {"Cov", cov}});
  add_quantiles(table, "Quantile", quantile, 1);
  add_quantiles(table, "Nanquantile", nanquantile, 1);
  add_quantiles(table, "Percentile", quantile, 100);
  add_quantiles(table, "Nanpercentile", nanquantile, 100);
  for (const auto& [name, function] : NamedFunctions<Tensor(const Tensor&, const Axes&, bool)>{
           {"Median", median}, {"Nanmedian", nanmedian}}) {
    table.add(kNumpy, name, "(x, axis, keepdims)", [f = function](OpArguments& in) {
      return f(in.tensor(), in.axes(), in.setting("keepdims", false));
    });
  }
  for (const auto& [name, function] :
       NamedFunctions<Tensor(const Tensor&, const Tensor&, std::int64_t)>{
           {"SegmentMax", segment_max},
           {"SegmentMin", segment_min},
           {"SegmentProd", segment_prod},
           {"SegmentSum", segment_sum}}) {
    table.add(kMath, name, "(data, segment_ids, num_segments, sorted)",
              [f = function](OpArguments& in) {
                in.ignore({"sorted"});
                const Tensor ids = in.tensor("segment_ids");
                return f(in.tensor("data"), ids, segment_count(in, ids));
              });
  }
}

}  // namespace cornu::detail
