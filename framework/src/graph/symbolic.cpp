#include "cornu/framework/internal/symbolic.h"

#include <algorithm>
#include <atomic>
#include <exception>

#include "cornu/framework/internal/shard.h"
#include "cornu/framework/internal/tensor_body.h"
#include "cornu/framework/internal/trace.h"

namespace cornu::detail {
namespace {

/// The numbers that are tried in place of unknown sizes. They have many factors, to survive
/// strides, poolings and reshapes. The second has more, but is too large for many unknown axes.
constexpr std::int64_t kProbeSizes[] = {192, 26880};

std::atomic<std::uint64_t> next_serial = 1;

/// The size that broadcasting or concatenation would force on an unknown one; unknown if none does.
std::int64_t size_among(std::span<const TensorSpec> inputs, int axis_from_end) {
  for (const TensorSpec& input : inputs) {
    if (input.shape.rank() >= -axis_from_end && input.shape[axis_from_end] > 1) {
      return input.shape[axis_from_end];
    }
  }
  return Shape::unknown;
}

/// Traces `body` with `placeholder` for each unknown size, or with `follow_others` the size that
/// another input has on that axis.
std::vector<TensorSpec> probe(std::span<const TensorSpec> inputs, std::int64_t placeholder,
                              bool follow_others, FlatFunction body) {
  std::vector<TensorSpec> specs(inputs.begin(), inputs.end());
  for (TensorSpec& spec : specs) {
    for (int axis = -spec.shape.rank(); axis < 0; ++axis) {
      if (spec.shape[axis] != Shape::unknown) continue;
      const std::int64_t forced = follow_others ? size_among(inputs, axis) : Shape::unknown;
      spec.shape = spec.shape.with(axis, forced == Shape::unknown ? placeholder : forced);
    }
  }
  const ShardScope no_part_of_a_step;
  std::vector<TensorSpec> results;
  trace(specs, [&](Inputs arguments) {
    results = specs_of(body(arguments));
    return std::vector<Tensor>();
  });
  return results;
}

/// `a`, with each size or rank unknown that differs in `b`.
std::vector<TensorSpec> common_specs(std::vector<TensorSpec> a, const std::vector<TensorSpec>& b) {
  if (a.size() != b.size()) throw ShapeError("the number of results depends on an unknown size.");
  for (std::size_t i = 0; i < a.size(); ++i) {
    Shape& shape = a[i].shape;
    if (shape.rank() != b[i].shape.rank()) {
      shape = Shape::unknown_rank();
      continue;
    }
    for (int axis = 0; axis < shape.rank(); ++axis) {
      if (shape[axis] != b[i].shape[axis]) shape = shape.with(axis, Shape::unknown);
    }
  }
  return a;
}

}  // namespace

Origin::~Origin() {
  // A deep network is a long chain of origins, so the outermost destructor frees them in a loop.
  thread_local std::vector<Tensor>* pending = nullptr;
  if (pending != nullptr) {
    for (Tensor& input : inputs) pending->push_back(std::move(input));
    return;
  }
  pending = &inputs;
  while (!inputs.empty()) {
    const Tensor last = std::move(inputs.back());
    inputs.pop_back();
  }
  pending = nullptr;
}

bool is_symbolic(const Tensor& tensor) {
  const TensorBody* const body = TensorBody::id(tensor);
  return body != nullptr && body->kind == TensorBody::Kind::symbolic;
}

std::vector<Tensor> record_symbolic(const Op* op, Attrs attrs, Inputs inputs,
                                    std::span<const TensorSpec> results) {
  const auto origin = std::make_shared<Origin>();
  origin->op = op;
  origin->attrs = std::move(attrs);
  origin->inputs.assign(inputs.begin(), inputs.end());
  origin->serial = next_serial++;
  std::vector<Tensor> tensors;
  for (const TensorSpec& spec : results) {
    TensorBody& body =
        TensorBody::of(tensors.emplace_back(TensorBody::make(TensorBody::Kind::symbolic, spec)));
    body.origin = origin;
    body.value = static_cast<int>(tensors.size()) - 1;
  }
  return tensors;
}

std::vector<TensorSpec> infer_specs(std::span<const TensorSpec> inputs, FlatFunction body) {
  if (std::ranges::all_of(inputs, &Shape::is_known, &TensorSpec::shape)) {
    return probe(inputs, 0, false, body);
  }
  std::exception_ptr first_failure;
  for (const std::int64_t size : kProbeSizes) {
    for (const bool follow_others : {false, true}) {
      try {
        std::vector<TensorSpec> first = probe(inputs, size, follow_others, body);
        return common_specs(std::move(first), probe(inputs, 2 * size, follow_others, body));
      } catch (ShapeError& error) {
        if (first_failure) continue;
        error.add_note(concat("a size of ", size, " or ", 2 * size, " stands for an unknown one"));
        first_failure = std::current_exception();
      }
    }
  }
  std::rethrow_exception(first_failure);
}

}  // namespace cornu::detail
