// NumPy's functions that find, count and bin values.

#include "cornu/framework/ops/counting.h"

#include "cornu/framework/ops.h"
#include "keras_ops/numpy/dtypes.h"
#include "keras_ops/numpy/families.h"

namespace cornu::detail {
namespace {

Tree run_bincount(OpArguments& in) {
  if (in.setting("sparse", false)) throw UnsupportedError("`sparse=True` is not supported");
  return bincount(in.tensor(), in.setting<std::int64_t>("minlength"),
                  in.optional_tensor("weights"));
}

Tree run_histogram(OpArguments& in) {
  const Tensor x = tensor_at_least(AtLeast::real, in);
  const auto bins = in.setting<std::int64_t>("bins", 10);
  const auto range = in.setting<std::vector<double>>("range");
  if (!range.empty() && range.size() != 2) {
    throw ValueError("`range` must hold two numbers, but holds ", range.size());
  }
  const auto [counts, edges] =
      range.empty() ? histogram(x, bins) : histogram(x, bins, range[0], range[1]);
  return {cast(counts, x.dtype()), edges};
}

Tree run_isin(OpArguments& in) {
  in.ignore({"assume_unique"});
  const Tensor found = isin(in.tensor("x1"), in.tensor("x2"));
  return in.setting("invert", false) ? logical_not(found) : found;
}

Tree run_unique(OpArguments& in) {
  in.ignore({"sorted"});  // Without it any order will do.
  const Tensor x = in.tensor();
  const Unique found = unique(
      x, {.axis = in.setting<std::optional<int>>("axis"),
          .size = in.setting<std::optional<std::int64_t>>("size"),
          .fill_value =
              in["fill_value"].is_none() ? Tensor() : in.operand("fill_value").as(x.dtype())});
  std::vector<Tensor> wanted = {found.values};
  if (in.setting("return_index", false)) wanted.push_back(found.indices);
  if (in.setting("return_inverse", false)) wanted.push_back(found.inverse);
  if (in.setting("return_counts", false)) wanted.push_back(found.counts);
  return wanted.size() == 1 ? Tree(found.values) : Tree(wanted);
}

}  // namespace

void add_numpy_counting(OpTable& table) {
  table.add({
      {kNumpy, "Bincount", "bincount(x, weights, minlength, sparse)", run_bincount},
      {kNumpy, "Digitize", "digitize(x, bins)",
       [](OpArguments& in) { return digitize(in.tensor(), in.tensor("bins")); }},
      {kNumpy, "Histogram", "histogram(x, bins, range)", run_histogram},
      {kNumpy, "IsIn", "isin(x1, x2, assume_unique, invert)", run_isin},
      {kNumpy, "SearchSorted", "searchsorted(sorted_sequence, values, side)",
       [](OpArguments& in) {
         return searchsorted(in.tensor("sorted_sequence"), in.tensor("values"),
                             in.setting<std::string>("side", "left"));
       }},
      {kNumpy, "Unique",
       "unique(x, sorted, return_index, return_inverse, return_counts, axis, size, fill_value)",
       run_unique},
  });
}

}  // namespace cornu::detail
