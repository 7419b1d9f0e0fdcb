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
void add_program(KernelBuilder& builder, const Program& program);

/// Describes a reduction of one value of a program.
struct ReduceSpec {
  std::string_view op;       ///< "Sum", "Product", "Max" or "Min".
  base::Lines lines;         ///< The program's shape as (outer, reduced, inner).
  std::string scaling = {};  ///< Text that follows each result, such as " / 3".
};

/// Adds the kernels that reduce `value` into `result`. The program reads the inputs of the op.
void add_reduce(KernelBuilder& builder, const Program& program, Program::Value value,
                const ReduceSpec& spec, const Array& result);

/// Adds a kernel that fills `to`, of `shape`, by reading `from` through `strides`.
void add_strided_read(KernelBuilder& builder, const Array& from, const Array& to,
                      const Shape& shape, const Ints& strides, std::int64_t offset = 0);

}  // namespace cornu::detail::gpu
