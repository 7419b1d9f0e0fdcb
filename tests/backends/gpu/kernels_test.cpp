// Each op's kernels against the CPU's.

#include <cmath>

#include "backends/gpu/host_gpu.h"
#include "cornu/framework/internal/kernel_type.h"
#include "cornu/framework/internal/memory.h"
#include "cornu/framework/internal/plan.h"
#include "cornu/framework/internal/trace.h"
#include "cornu/framework/ops/complex.h"
#include "cornu/framework/random.h"
#include "ops/primitives/elementwise.h"
#include "ops/primitives/random.h"
#include "ops/registry.h"
#include "support/op_checks.h"

namespace cornu::detail::gpu {
namespace {

using checks::agree;
using checks::drawn;
using checks::List;

constexpr DType kAllTypes[] = {DType::float32, DType::float64, DType::float16, DType::bfloat16,
                               DType::int32,   DType::int64,   DType::uint8,   DType::boolean,
                               DType::int8,    DType::int16,   DType::uint16,  DType::uint32};

/// Plans all of its cases before it runs one, so that their kernels are compiled together.
class Kernels : public DeviceTest {
 protected:
  void add(std::string name, const checks::Code& code, const List& inputs, double tolerance) {
    cases_.push_back({std::move(name),
                      Plan(trace_pure(specs_of(inputs), code), Backend::of(device())), inputs,
                      code(inputs), tolerance});
  }

  /// Also the gradients, on random float32 inputs of these shapes.
  void add(const std::string& name, const checks::Code& code, const std::vector<Shape>& shapes) {
    List inputs;
    for (const Shape& shape : shapes)
      inputs.push_back(drawn({shape}, static_cast<int>(inputs.size())));
    add(name, code, inputs, 1e-5);
    const checks::Code scaled = [=](Inputs x) { return List{code(x)[0] / 64}; };
    add(name + ", gradients", checks::gradients_of(scaled), inputs, 1e-5);
  }

  /// Whether the op runs on the device: by a kernel, as a view or by its decomposition.
  static bool has_kernel(const Op& op, const List& inputs, const Attrs& attrs) {
    const Specs outputs = op.infer(inputs, attrs);
    return op.has(kView) || op.decompose != nullptr ||
           Backend::of(device()).bind({op, specs_of(inputs), outputs, attrs});
  }

  void expect_agreement() {
    Backend& backend = Backend::of(device());
    for (const Case& each : cases_) {
      List inputs;
      List outputs;
      std::vector<void*> from;
      std::vector<void*> to;
      for (const Tensor& x : each.inputs)
        from.push_back(address_of(inputs.emplace_back(placed_on(backend, x))));
      for (const Tensor& y : each.expected)
        to.push_back(address_of(outputs.emplace_back(allocate(y.spec(), backend))));
      const Memory workspace(backend, each.plan.workspace_bytes());
      each.plan.prepare(from.data(), workspace.data());
      each.plan.run(from.data(), to.data(), workspace.data());
      for (std::size_t i = 0; i < outputs.size(); ++i) {
        const Tensor got = outputs[i].to(Device());
        const Tensor& expected = each.expected[i];
        if (is_floating(got.dtype())) {
          EXPECT_TRUE(agree(got, expected, each.tolerance)) << each.name << ", result " << i;
        } else {
          EXPECT_EQ(got.to_vector<std::int64_t>(), expected.to_vector<std::int64_t>()) << each.name;
        }
      }
    }
    EXPECT_TRUE(host().new_kernels_compile());
  }

 private:
  struct Case {
    std::string name;
    Plan plan;
    List inputs;
    List expected;
    double tolerance;
  };

  std::vector<Case> cases_;
};

checks::Code applying(const Op& op, const Attrs& attrs = {}) {
  return [&op, attrs](Inputs inputs) {
    const Tensors outputs = apply_all(op, inputs, attrs);
    return List(outputs.begin(), outputs.end());
  };
}

#define CODE(...) [=](Inputs x) { return List{__VA_ARGS__}; }

TEST_F(Kernels, AgreeOnTheSamplesOfEveryOp) {
  std::set<std::string_view> on_the_cpu;
  for (const Op* op : all_ops()) {
    if (op->has(kCompilerOnly)) continue;
    for (int number = 0; const Sample& sample : op->samples()) {
      for (const DType real : std::span(kAllTypes).first(4)) {
        // Functions see no 16-bit floats, so one of each arity covers their conversions.
        const bool is_typical = op->name == "exp" || op->name == "less" || op->name == "where";
        if (size_of(real) == 2 && function_of(*op) && !is_typical) continue;
        List inputs;
        for (Sample::Input input : sample.inputs) {
          if (input.dtype == DType::float32) input.dtype = real;
          inputs.push_back(drawn(input, static_cast<int>(inputs.size())));
        }
        if (real == DType::float32 && !has_kernel(*op, inputs, sample.attrs))
          on_the_cpu.insert(op->name);
        add(concat(op->name, ", sample ", number, " in ", real), applying(*op, sample.attrs),
            inputs, op == &kRandom ? 0 : checks::rounding_of(real));
      }
      ++number;
    }
  }
  std::set<std::string_view> expected = {
      "argsort", "cholesky", "ctc_beam_search",  "cumsum", "eig",
      "eigh",    "fft",      "linear_scan",      "lu",     "permutation",
      "qr",      "solve",    "special_function", "svd"};
  if (device() == Device()) expected.clear();  // `gpu-check cpu` runs without a GPU.
  EXPECT_EQ(on_the_cpu, expected);
  expect_agreement();
}

TEST_F(Kernels, AgreeOnEdgeValuesOfEveryType) {
  const std::vector<double> reals = {0,  1, -1,       0.5,       -0.5,        2.5,
                                     -3, 7, HUGE_VAL, -HUGE_VAL, std::nan("")};
  const std::vector<std::int64_t> wholes = {0,   1,         -1,        2,         -7,
                                            255, INT32_MIN, INT32_MAX, INT64_MIN, INT64_MAX};
  for (const DType dtype : kAllTypes) {
    const Tensor values = cast(is_floating(dtype) ? Tensor::copy_of(reals, {std::ssize(reals)})
                                                  : Tensor::copy_of(wholes, {std::ssize(wholes)}),
                               dtype);
    const auto casts = [](Inputs x) {
      List results;
      for (const DType to : kAllTypes) results.push_back(cast(x[0], to));
      return results;
    };
    const Tensor large = cast(values, DType::float64) * 1234567891.0;
    add(concat("casts from ", dtype), casts, {concatenate({values, cast(large, dtype)})}, 0);
    if (is_floating(dtype) && size_of(dtype) == 2) continue;
    const auto functions = [dtype](Inputs x) {
      List results;
      for (std::size_t i = 0; i < std::size(base::kFunctions); ++i) {
        const base::FunctionInfo& facts = base::kFunctions[i];
        if (!facts.accepts(kernel_type(dtype)) || facts.arity() == 3) continue;
        const Op& op = elementwise_op(static_cast<base::Function>(i));
        results.push_back(apply_all(op, x.first(facts.arity()))[0]);
      }
      return results;
    };
    const Shape pairs = {values.size(), values.size()};
    add(concat("functions of ", dtype), functions,
        {broadcast_to(values, pairs), broadcast_to(expand_dims(values, 1), pairs)}, 1e-5);
    add(concat("extremes of ", dtype), CODE(max(x[0]), min(x[0]), argmax(x[0], 0), argmin(x[0], 0)),
        {values}, 0);
  }
  expect_agreement();
}

TEST_F(Kernels, AgreeOnNarrowIntegersAndComplexNumbers) {
  for (const DType dtype : {DType::int8, DType::uint16, DType::uint32}) {
    add(concat("arrays of ", dtype),
        CODE(sum(x[0]), max(x[0]), min(x[0], 0), cumsum(x[0], 1), sort(x[0]),
             matmul(x[0], x[0], {.transpose_b = true}), index_add(x[0], tensor({1, 0, 1}), x[0])),
        {cast(drawn({{3, 400}, DType::int64, -9e9, 9e9}, 0), dtype)}, 0);
  }
  const auto through_complex = CODE(abs(matmul(complex(x[0], x[1]), transpose(polar(x[1], x[0])))));
  add("complex", through_complex, {{3, 4}, {3, 4}});
  expect_agreement();
}

TEST_F(Kernels, DrawTheBitsOfTheCpu) {
  const List state = {drawn({{2}, DType::int64, -9e18, 9e18}, 1),
                      drawn({{}, DType::int64, 1e12, 1e13}, 2)};
  for (int distribution = 0; distribution < 4; ++distribution) {
    const RandomAttrs attrs = {static_cast<base::Distribution>(distribution), {30001}};
    add(concat("distribution ", distribution), applying(kRandom, attrs), state, 0);
  }
  expect_agreement();
}

TEST_F(Kernels, AgreeWhereWorkIsSplit) {
  add("long sum", CODE(sum(x[0])), {{70001}});
  add("long columns", CODE(mean(square(x[0]), 1), sum(x[0] + 1, 1), max(x[0], 1)), {{2, 1999, 5}});
  add("scattered axes", CODE(sum(x[0], {0, 2})), {{30, 3, 41, 2}});
  add("wide rows", CODE(softmax(x[0]), log_softmax(x[0]), argmax(round(x[0]), 1)), {{9, 301}});
  add("no terms", CODE(sum(x[0], 1), mean(x[0], 1), prod(x[0], 1)), {drawn({{3, 0}}, 0)}, 0);
  add("many parts", CODE(concatenate(split(x[0] * 2, 40, 1), 2)), {{3, 80, 2}});
  add("slices", CODE(x[0][1] * x[0][2] + x[0][3]), {{9, 11}});
  add("repeated rows", checks::gradients_of(CODE(gather(x[0], x[1]))),
      {drawn({{700, 130}}, 0), drawn({{900}, DType::int32, 0, 700}, 1)}, 1e-5);
  expect_agreement();
}

TEST_F(Kernels, KeepLongSumsAccurate) {
  const List tenths{full({1, 512, 512, 1}, 0.1)};
  add("pooling", CODE(average_pool(x[0], {.pool_size = 512})), tenths, 1e-6);
  add("softmax", CODE(log_softmax(reshape(x[0], {-1}) * minimum(arange(512 * 512), 1))), tenths,
      1e-6);
  add("flat row", CODE(layer_normalization(reshape(x[0] + 293, {-1}))), tenths, 1e-6);
  add("one bin", CODE(index_add(ones({2}), cast(x[0], DType::int32), x[0])), tenths, 1e-6);
  expect_agreement();
}

TEST_F(Kernels, AgreeOnEveryFormOfMatmul) {
  const std::pair<Shape, Shape> batches[] = {
      {{}, {}}, {{3}, {}}, {{}, {3}}, {{2, 3}, {2, 3}}, {{2, 1}, {1, 3}}, {{2, 3, 2}, {3, 1}}};
  for (const auto& [a, b] : batches) {
    for (int transposes = 0; transposes < 4; ++transposes) {
      const MatmulOptions options = {transposes % 2 == 1, transposes / 2 == 1};
      const Shape left = a + (options.transpose_a ? Shape{5, 4} : Shape{4, 5});
      const Shape right = b + (options.transpose_b ? Shape{7, 5} : Shape{5, 7});
      for (const DType dtype : {DType::float32, DType::int64}) {
        add(concat(left, " times ", right), CODE(matmul(x[0], x[1], options)),
            {drawn({left, dtype}, 0), drawn({right, dtype}, 1)}, 1e-5);
      }
    }
  }
  expect_agreement();
}

TEST_F(Kernels, AgreeOnEveryFormOfConvolutionAndPooling) {
  for (const std::string padding : {"same", "valid"}) {
    for (const int stride : {1, 2, 3}) {
      const std::string name = concat(padding, " with stride ", stride);
      add("conv, " + name, CODE(conv(x[0], x[1], {.strides = stride, .padding = padding})),
          {{2, 8, 7, 4}, {3, 2, 2, 6}});
      const PoolOptions pool = {.pool_size = 3, .strides = stride, .padding = padding};
      add("ties, " + name, CODE(max_pool(x[0] + stop_gradient(round(x[0]) - x[0]), pool)),
          {{2, 8, 7, 3}});
      add("average, " + name, CODE(average_pool(x[0], pool)), {{2, 8, 7, 3}});
    }
  }
  add("dilated", CODE(conv(x[0], x[1], {.padding = "same", .dilation_rate = 2})),
      {{2, 9, 3}, {3, 3, 2}});
  add("volumes", CODE(average_pool(conv(x[0], x[1]), {.pool_size = 2})),
      {{1, 5, 6, 5, 2}, {2, 3, 2, 2, 3}});
  expect_agreement();
}

}  // namespace
}  // namespace cornu::detail::gpu
