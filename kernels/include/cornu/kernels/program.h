#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "cornu/kernels/elementwise.h"
#include "cornu/kernels/random.h"
#include "cornu/kernels/type.h"

namespace cornu::kernels {

/// A chain of elementwise instructions over one row-major shape. Describe it here, then make a
/// `FusedKernel` of it. The caller has checked types and shapes.
class Program {
 public:
  using Value = int;                          ///< Names an array of the program's shape.
  using Extents = std::vector<std::int64_t>;  ///< One number for each axis.

  /// Starts an empty program.
  explicit Program(Extents shape);

  /// Reads the dense array `argument`, broadcast from `shape` by NumPy's rules.
  Value input(int argument, Type type, std::span<const std::int64_t> shape);

  /// Reads the array `argument` through `strides`, from `offset` on; both count elements.
  Value strided_input(int argument, Type type, Extents strides, std::int64_t offset);

  /// Applies a function that accepts the operands' type.
  Value apply(Function function, std::span<const Value> operands);

  /// Converts a value, as `cast_loop_for` says.
  Value cast(Value value, Type type);

  /// Draws from a `RandomStream`, starting at the position `first`. All three are int64 inputs
  /// with one element.
  Value random(Distribution distribution, Value key, Value counter, Value first);

  /// Makes `value` the next output.
  void output(Value value);

  /// Makes the next output `scale` times the sum of a float32 value over the axes before `axis`.
  void output_leading_sum(Value value, int axis, float scale = 1);

  /// Makes the next output `scale` times the sum of a float32 value over the axes from `axis` on.
  /// A tile holds whole sums, so this suits rows of up to a few thousand elements.
  void output_trailing_sum(Value value, int axis, float scale = 1);

 private:
  friend class Planner;

  struct Input {
    int argument;
    Extents strides;
    std::int64_t offset;
  };

  enum class Kind : std::uint8_t { input, function, cast, random };
  struct Instruction {
    Kind kind;
    Type type;                   // Of the result.
    int detail;                  // An index into inputs_, a Function or a Distribution.
    std::array<Value, 3> operands = {-1, -1, -1};
  };

  enum class Form : std::uint8_t { whole, leading_sum, trailing_sum };
  struct Output {
    Value value;
    Form form;
    int axis;
    float scale;
  };

  Value append(const Instruction& instruction);

  Extents shape_;
  std::vector<Input> inputs_;
  std::vector<Instruction> instructions_;
  std::vector<Output> outputs_;
};

struct FusedPlan;

/// Runs a `Program` as precompiled loops over tiles that stay in the first-level cache. But for the
/// order of addition in sums, results have the bits that the loops give when run one by one.
class FusedKernel {
 public:
  /// Plans tiles, buffers and threads.
  explicit FusedKernel(const Program& program);

  /// The memory that `run` needs; it may be unaligned.
  std::size_t scratch_bytes() const;

  /// Whether `output` may be the same memory as `argument`.
  bool can_overwrite(int output, int argument) const;

  /// Computes all outputs.
  void run(const void* const* arguments, void* const* outputs, void* scratch) const;

 private:
  std::shared_ptr<const FusedPlan> plan_;
};

}  // namespace cornu::kernels
