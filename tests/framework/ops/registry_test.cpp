// What must hold for every op. A new op is covered as soon as it is registered with samples.

#include "ops/registry.h"

#include <algorithm>

#include "cornu/framework/internal/kernel.h"
#include "cornu/framework/internal/transforms.h"
#include "cornu/kernels/simd_targets.h"
#include "support/op_checks.h"

namespace cornu::detail {

void PrintTo(const Op* op, std::ostream* stream) { *stream << op->name; }

namespace {

using namespace checks;
using checks::Code;

List list_of(const Tensors& tensors) { return {tensors.begin(), tensors.end()}; }

/// `tensors`, with the floating-point ones in `dtype`.
List reals_as(List tensors, DType dtype) {
  for (Tensor& x : tensors) {
    if (is_floating(x.dtype())) x = cast(x, dtype);
  }
  return tensors;
}

/// One sample of an op, in one floating-point type.
struct Use {
  const Op& op;
  const Sample& sample;
  DType real;

  List inputs(int seed = 0) const {
    List tensors;
    for (Sample::Input input : sample.inputs) {
      if (input.dtype == DType::float32) input.dtype = real;
      tensors.push_back(drawn(input, 16 * seed + static_cast<int>(tensors.size())));
    }
    return tensors;
  }

  List operator()(Inputs inputs) const { return list_of(apply_all(op, inputs, sample.attrs)); }
};

class EveryOp : public testing::TestWithParam<const Op*> {
 protected:
  static const Op& op() { return *GetParam(); }

  static void for_each_use(std::initializer_list<DType> reals,
                           FunctionRef<void(const Use&)> check) {
    ASSERT_NE(op().samples, nullptr) << "every op needs samples";
    const std::vector<Sample> samples = op().samples();
    ASSERT_FALSE(samples.empty());
    for (int number = 0; const Sample& sample : samples) {
      for (const DType real : reals) {
        SCOPED_TRACE(concat("sample ", number, " in ", real));
        check({op(), sample, real});
      }
      ++number;
    }
  }
};

TEST_P(EveryOp, HasTheDerivativesThatDifferencesGive) {
  if (op().has(kNoGradient)) {
    return for_each_use({DType::float64}, [](const Use& use) {
      EXPECT_TRUE(gradients_of(use)(use.inputs()).empty());
    });
  }
  for_each_use({DType::float64}, [](const Use& use) {
    EXPECT_TRUE(derivatives_hold(use, use.inputs()));
    EXPECT_TRUE(derivatives_hold(gradients_of(use), use.inputs())) << "(second order)";
  });
}

TEST_P(EveryOp, GivesTheSameCompiledAsEagerly) {
  for_each_use({DType::float32, DType::float64, DType::float16, DType::bfloat16},
               [](const Use& use) {
                 const List inputs = use.inputs();
                 EXPECT_TRUE(agree(compiled(use, inputs), use(inputs), rounding_of(use.real)));
                 EXPECT_TRUE(agree(compiled(gradients_of(use), inputs), gradients_of(use)(inputs),
                                   rounding_of(use.real)));
               });
}

TEST_P(EveryOp, GivesInEachPrecisionWhatItGivesInFloat64) {
  for_each_use({DType::float32, DType::float16, DType::bfloat16}, [](const Use& use) {
    const List inputs = use.inputs();
    List precise = inputs;
    for (Tensor& x : precise) x = x.dtype() == use.real ? cast(x, DType::float64) : x;
    EXPECT_TRUE(agree(reals_as(use(inputs), DType::float64), reals_as(use(precise), DType::float64),
                      rounding_of(use.real)));
  });
}

// Only float32 has vector kernels, so float64 stands for the plain ones.
TEST_P(EveryOp, GivesOnEachSimdTargetWhatThePlainKernelsGive) {
  for_each_use({DType::float32}, [](const Use& use) {
    const List inputs = use.inputs();
    const auto with_gradients = [&](const List& in) {
      List results = use(in);
      for (const Tensor& gradient : gradients_of(use)(in)) results.push_back(gradient);
      return reals_as(results, DType::float64);
    };
    const List expected = with_gradients(reals_as(inputs, DType::float64));
    kernels::for_each_simd_target([&](std::string_view target) {
      EXPECT_TRUE(agree(with_gradients(inputs), expected, rounding_of(DType::float32))) << target;
    });
  });
}

TEST_P(EveryOp, GivesOnABatchWhatALoopGives) {
  EXPECT_TRUE(op().vmap || op().decompose || op().has(kElementwise) || op().has(kEffect))
      << "it would fall back to a loop";
  for_each_use({DType::float32}, [](const Use& use) {
    const std::size_t arity = use.sample.inputs.size();
    const Graph graph = trace_pure(specs_of(use.inputs()), use);
    for (unsigned choice = 1; choice < 1U << arity; ++choice) {
      Flags batched;
      for (std::size_t i = 0; i < arity; ++i) batched.push_back((choice >> i & 1) != 0);
      const auto count = static_cast<std::size_t>(std::ranges::count(batched, true));
      if (count > 2 && count < arity) continue;

      constexpr int kEntries = 3;
      const List shared = use.inputs();
      std::vector<List> columns(arity + graph.outputs.size());
      for (int entry = 0; entry < kEntries; ++entry) {
        List row = use.inputs(entry);
        for (std::size_t i = 0; i < arity; ++i) row[i] = batched[i] ? row[i] : shared[i];
        for (const Tensor& output : use(row)) row.push_back(output);
        for (std::size_t i = 0; i < row.size(); ++i) columns[i].push_back(row[i]);
      }
      List inputs;
      for (std::size_t i = 0; i < arity; ++i)
        inputs.push_back(batched[i] ? stack(columns[i]) : shared[i]);
      const Batched outputs = interpret_batched(graph, inputs, batched);
      for (std::size_t k = 0; k < outputs.values.size(); ++k) {
        EXPECT_TRUE(
            agree(outputs.stacked(k, kEntries), stack(columns[arity + k]), rounding_of(use.real)))
            << "output " << k << " with the inputs of mask " << choice << " batched";
      }
    }
  });
}

TEST_P(EveryOp, NeedsNoMoreNodesForALargerBatch) {
  if (op().has(kEffect)) return;
  for_each_use({DType::float32}, [](const Use& use) {
    if (use.sample.inputs.empty()) return;
    const auto nodes_for = [&](std::int64_t count) {
      std::vector<TensorSpec> specs = specs_of(use.inputs());
      for (TensorSpec& spec : specs) spec.shape = spec.shape.inserting(0, count);
      const Graph graph = trace_pure(specs, [&](Inputs in) {
        return list_of(apply_vmap(use.op, in, Flags(in.size(), true), use.sample.attrs));
      });
      return graph.nodes.size();
    };
    EXPECT_EQ(nodes_for(23), nodes_for(11));
  });
}

INSTANTIATE_TEST_SUITE_P(Registry, EveryOp, testing::ValuesIn(all_ops().begin(), all_ops().end()),
                         [](const auto& test) { return std::string(test.param->name); });

TEST(Registry, EachFusedOpGivesWhatItsDecompositionGives) {
  int checked = 0;
  for (const Op* op : all_ops()) {
    if (op->decompose == nullptr || op->samples == nullptr) continue;
    for (const Sample& sample : op->samples()) {
      const Use use{*op, sample, DType::float32};
      const Code plain = [&](Inputs in) { return list_of(op->decompose(in, sample.attrs)); };
      EXPECT_TRUE(agree(use(use.inputs()), plain(use.inputs()), rounding_of(use.real))) << op->name;
      ++checked;
    }
  }
  EXPECT_GT(checked, 0);
}

}  // namespace
}  // namespace cornu::detail
