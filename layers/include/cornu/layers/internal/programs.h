#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cornu/framework/config.h"
#include "cornu/framework/tree.h"

// Python code as recorded programs: lists of calls into the table of keras_ops.h, in which sizes
// are computed anew for each shape. docs/internals/programs.md has the format.

namespace cornu::detail {

struct OpClass;

/// The version of the format. A later one is refused.
inline constexpr int kProgramVersion = 1;

/// Python's arithmetic on two sizes or other numbers. `function` is "add", "sub", "mul", "truediv",
/// "floordiv", "mod", "pow", "eq", "ne", "lt", "le", "and" or "or"; or "floor", which ignores `b`.
/// Throws `ValueError` on an overflow or a division by zero.
Scalar size_arithmetic(std::string_view function, Scalar a, Scalar b);

/// The name by which a program calls an entry of the table: "numpy.add".
std::string step_name(const OpClass& op);

/// What was recorded of one layer, loss or metric. Immutable, and cheap to copy.
class Recording {
 public:
  /// One of the record's "calls", with the values for its program's parameters.
  struct Match {
    const Config& call;
    std::vector<Tree> parameters;
  };

  /// Reads and checks a record, which is untrusted.
  explicit Recording(std::string_view json);

  /// The record as it came.
  const Config& record() const { return data_->record; }
  /// The tensor at `index` in the record's "constants".
  const Tensor& constant(const Config& index) const;

  /// The first call that is `wanted` and was recorded for such `arguments`, or else one to whose
  /// dtypes and structure they convert. Throws `ShapeError` if there is none.
  Match match(const Tree& arguments, FunctionRef<bool(const Config& call)> wanted) const;

  /// Applies the ops of the program at `index`. `variables` are those that the record lists.
  Tree replay(const Config& index, std::span<const Tree> parameters,
              std::span<const Variable> variables = {}) const;

  /// Replays the call of `function` that matches `arguments`.
  Tree call(std::string_view function, const Tree& arguments,
            std::span<const Variable> variables = {}) const;

 private:
  struct Data {
    Config record;
    std::vector<Tensor> constants;
  };

  std::shared_ptr<const Data> data_;
};

}  // namespace cornu::detail
