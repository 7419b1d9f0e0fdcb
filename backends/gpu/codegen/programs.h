#pragma once

#include <span>
#include <string>
#include <string_view>

#include "cornu/base/program.h"
#include "cornu/base/reduce.h"
#include "gpu/bind/kernel_builder.h"

// Turns a `base::Program` into source text.

namespace cornu::detail::gpu {

using base::Program;

/// An expression for `offset + dot(index, strides)`, given the row-major position `i` of an index.
std::string offset_text(std::span<const std::int64_t> shape, std::span<const std::int64_t> strides,
                        std::int64_t offset);

/// Adds the kernels of `program`, whose arguments and outputs are those of the op.
void add_program(KernelBuilder& steps, const Program& program);

/// How one value of a program is reduced.
struct Folding {
  std::string_view fold;     ///< "Sum", "Product", "Max" or "Min".
  base::Lines lines;         ///< The program's shape, as three axes.
  std::string scaling = {};  ///< Text that follows each result, such as " / 3".
};

/// Adds the kernels that reduce `value` into `result`. The program reads the inputs of the op.
void add_fold(KernelBuilder& steps, const Program& program, Program::Value value,
              const Folding& folding, const Array& result);

/// Adds a kernel that fills `to`, of `shape`, by reading `from` through `strides`.
void add_strided_read(KernelBuilder& steps, const Array& from, const Array& to, const Shape& shape,
                      const Ints& strides, std::int64_t offset = 0);

}  // namespace cornu::detail::gpu
