#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "cornu/base/elementwise.h"
#include "cornu/base/random.h"
#include "cornu/base/type.h"

namespace cornu::base {

/// The IR of a fused kernel: elementwise instructions over one row-major shape, in SSA form. Each
/// back end runs it in its own way. The caller has checked types and shapes.
class Program {
 public:
  using Value = int;  ///< An array of the program's shape: a position in `instructions()`.
  using Extents = std::vector<std::int64_t>;  ///< One number for each axis.

  /// Where an input's elements are: that at index i is `argument[offset + dot(i, strides)]`.
  struct Input {
    int argument;         ///< Which of the kernel's arguments.
    Extents strides;      ///< In elements; 0 along an axis that is broadcast.
    std::int64_t offset;  ///< In elements.

    /// Whether they read the same.
    bool operator==(const Input&) const = default;
  };

  /// What an instruction does.
  enum class Kind : std::uint8_t { input, function, cast, random };

  /// Computes one value.
  struct Instruction {
    Kind kind;   ///< Says what `detail` is.
    Type type;   ///< Of the result.
    int detail;  ///< A position in `inputs()`, a `Function`, nothing, or a `Distribution`.
    std::array<Value, 3> operands = {-1, -1, -1};  ///< -1 for none.

    /// Whether they compute the same.
    bool operator==(const Instruction&) const = default;
  };

  /// `scale` times the sum over the axes from `first` up to, but without, `last`.
  struct Sum {
    int first = 0;    ///< The first axis that is added up.
    int last = 0;     ///< The first axis after those.
    float scale = 1;  ///< One over the number of terms, for a mean.

    /// Whether they add up the same.
    bool operator==(const Sum&) const = default;
  };

  /// One dense result.
  struct Output {
    Value value;             ///< What is written.
    std::optional<Sum> sum;  ///< How it is added up first, if at all.

    /// Whether they write the same.
    bool operator==(const Output&) const = default;
  };

  /// Starts an empty program.
  explicit Program(Extents shape);

  /// Reads the dense array `argument`, broadcast from `shape` by NumPy's rules.
  Value input(int argument, Type type, std::span<const std::int64_t> shape);

  /// Reads the array `argument` through `strides`, from `offset` on; both count elements.
  Value strided_input(int argument, Type type, Extents strides, std::int64_t offset);

  /// Applies a function that accepts the operands' type. Reuses an equal instruction.
  Value apply(Function function, std::span<const Value> operands);

  /// Converts a value, as `cornu::cast` does.
  Value cast(Value value, Type type);

  /// Draws from a `RandomStream`, starting at the position `first`. All three are int64 inputs
  /// with one element.
  Value random(Distribution distribution, Value key, Value counter, Value first);

  /// Makes `value` the next output.
  void output(Value value);

  /// Makes a sum of a float32 value the next output. Unless one tile holds all terms of a result,
  /// each thread accumulates a private copy of the output, so the output should be small.
  void output(Value value, Sum sum);

  /// The shape of every value.
  const Extents& shape() const { return shape_; }
  /// What the instructions of `Kind::input` read.
  const std::vector<Input>& inputs() const { return inputs_; }
  /// The code, each instruction after its operands. Functions see only compute types.
  const std::vector<Instruction>& instructions() const { return instructions_; }
  /// The results, in order.
  const std::vector<Output>& outputs() const { return outputs_; }

  /// Whether they have the same code and shapes.
  bool operator==(const Program&) const = default;

 private:
  Value find_or_append(const Instruction& instruction);
  Value append(const Instruction& instruction);

  Extents shape_;
  std::vector<Input> inputs_;
  std::vector<Instruction> instructions_;
  std::vector<Output> outputs_;
};

}  // namespace cornu::base
