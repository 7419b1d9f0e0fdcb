// Small programs drawn from the registry. RapidCheck shrinks one that fails to its shortest form.

#include <algorithm>
#include <array>

#include "cornu/framework/internal/kernel.h"
#include "cornu/framework/transforms.h"
#include "ops/primitives/linalg/linalg.h"
#include "ops/registry.h"
#include "support/op_checks.h"
#include "support/property.h"

namespace cornu::detail {
namespace {

using namespace checks;

/// Each step is numbers that choose an op, one of its samples, and where its operands come from.
using Step = std::array<int, 3>;

std::vector<const Op*> candidates(bool elementwise) {
  std::vector<const Op*> ops;
  for (const Op* op : all_ops()) {
    // Differences see through stop_gradient and its like, which is no fault.
    const bool hides_grads = op->has(kNoGradient) && !(op->has(kElementwise) && !op->has(kView));
    if (op->has(kCompilerOnly) || op->has(kEffect) || hides_grads) continue;
    // Repeated operands make singular matrices, whose factors have no derivatives.
    constexpr std::array kMatrixOps = {&kSolve, &kPinv, &kLu, &kQr, &kEigh, &kEig, &kSvd};
    if (std::ranges::count(kMatrixOps, op) > 0) continue;
    if (op->has(kElementwise) == elementwise) ops.push_back(op);
  }
  return ops;
}

/// Half of the steps are elementwise, so that there are chains to fuse.
const Op& op_of(const Step& step) {
  static const std::vector<const Op*> kOps[] = {candidates(true), candidates(false)};
  const std::vector<const Op*>& ops = kOps[step[0] % 2];
  return *ops[step[0] / 2 % ops.size()];
}

/// `x`, repeated or cut to `shape`.
Tensor resized(const Tensor& x, const Shape& shape) {
  if (x.size() == shape.size()) return reshape(x, shape);
  const Tensor enough = tile(reshape(x, {-1}), shape.size() / x.size() + 1);
  return reshape(slice_axis(enough, 0, {.stop = shape.size()}), shape);
}

/// The results of all steps, each of which works on the inputs or on earlier results.
List run(const std::vector<Step>& program, Inputs inputs) {
  List pool(inputs.begin(), inputs.end());
  const DType real = inputs[0].dtype();
  for (const Step& step : program) {
    const Op& op = op_of(step);
    const std::vector<Sample> samples = op.samples();
    const Sample& sample = samples[step[1] % samples.size()];
    List operands;
    int choice = step[2];
    for (Sample::Input input : sample.inputs) {
      const Tensor& source = pool[pool.size() - 1 - choice % std::min<int>(4, std::ssize(pool))];
      if (op.has(kElementwise)) {
        input.shape = operands.empty() ? source.shape() : operands[0].shape().slice(choice % 3);
      }
      const double half = (input.high - input.low) / 2;
      const double phase = 0.1 + 0.3 * static_cast<double>(operands.size());
      operands.push_back(input.dtype == DType::float32
                             ? sin(resized(source, input.shape) + phase) * (0.9 * half) +
                                   (input.low + half)
                             : drawn(input, choice));
      choice /= 4;
    }
    for (const Tensor& output : apply_all(op, operands, sample.attrs)) {
      // Large numbers, such as random bits, would drown all else.
      if (output.size() > 0) pool.push_back(arcsinh(cast(output, real)));
    }
  }
  return {pool.end() - 2, pool.end()};
}

List inputs_in(DType real, int seed = 0) {
  return {drawn({{3, 4, 5}, real}, seed), drawn({{6, 20}, real}, seed + 1)};
}

/// Checks `holds` on `count` programs.
void check_programs(int count, FunctionRef<AssertionResult(const checks::Code&)> holds) {
  cornu::testing::check_property(count, 10, [&] {
    const auto numbers = rc::gen::resize(rc::kNominalSize, rc::gen::inRange(0, 1 << 16));
    const auto program = *rc::gen::container<std::vector<Step>>(rc::gen::container<Step>(numbers));
    for (const Step& step : program) RC_LOG() << op_of(step).name << ' ';
    const AssertionResult result = holds([&](Inputs inputs) { return run(program, inputs); });
    if (!result) RC_FAIL(result.message());
  });
}

// A few steps in a row amplify rounding.
constexpr double kChainedRounding = 1e-3;

TEST(RandomPrograms, GiveTheSameCompiledAsEagerly) {
  check_programs(150, [](const checks::Code& code) {
    const checks::Code with_gradients = [&](Inputs inputs) {
      List results = gradients_of(code)(inputs);
      for (const Tensor& result : code(inputs)) results.push_back(result);
      return results;
    };
    const List inputs = inputs_in(DType::float32);
    return agree(compiled(with_gradients, inputs), with_gradients(inputs), kChainedRounding);
  });
}

TEST(RandomPrograms, HaveTheDerivativesThatDifferencesGive) {
  check_programs(100, [](const checks::Code& code) {
    return derivatives_hold(code, inputs_in(DType::float64));
  });
}

TEST(RandomPrograms, HavePerExampleGradientsThatALoopGives) {
  check_programs(100, [](const checks::Code& code) {
    const List first = inputs_in(DType::float64);
    const Tensor other = inputs_in(DType::float64, 7)[1];
    const auto gradients = [&](const Tensor& x) { return gradients_of(code)(List{first[0], x}); };
    List looped = gradients(first[1]);
    for (int i = 0; const Tensor& gradient : gradients(other)) {
      looped[i] = stack({looped[i], gradient});
      ++i;
    }
    return agree(vectorized_map(gradients, stack({first[1], other})).flatten(), looped, 1e-9);
  });
}

}  // namespace
}  // namespace cornu::detail
