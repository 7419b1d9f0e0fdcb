#include "gpu/codegen/programs.h"

#include <algorithm>
#include <functional>
#include <limits>
#include <numeric>

#include "cornu/framework/internal/kernel_type.h"

namespace cornu::detail::gpu {
namespace {

/// About as many threads as a large GPU runs at once.
constexpr std::int64_t kEnoughThreads = 1 << 17;

std::int64_t product_of(std::span<const std::int64_t> sizes) {
  return std::accumulate(sizes.begin(), sizes.end(), std::int64_t{1}, std::multiplies());
}

DType dtype_of_value(const Program& program, Program::Value value) {
  return static_cast<DType>(program.instructions()[value].type);
}

std::string offset_of(const Program& program, const Program::Input& input) {
  return offset_text(program.shape(), input.strides, input.offset);
}

std::string expression(const Program& program, Program::Value value) {
  constexpr const char* kDistributions[] = {"bits", "uniform", "normal", "truncated_normal"};
  const Program::Instruction& instruction = program.instructions()[value];
  std::string operands;
  for (const Program::Value operand : instruction.operands) {
    if (operand >= 0) operands += concat(operands.empty() ? "v" : ", v", operand);
  }
  if (instruction.kind == Program::Kind::input) {
    const Program::Input& input = program.inputs()[instruction.detail];
    return concat('p', input.argument, '[', offset_of(program, input), ']');
  }
  if (instruction.kind == Program::Kind::function) {
    return concat("scalar::", base::kFunctions[instruction.detail].name, '(', operands, ')');
  }
  if (instruction.kind == Program::Kind::cast) {
    return concat("convert<", dtype_of_value(program, value), ">(", operands, ')');
  }
  return concat("random::", kDistributions[instruction.detail], '(', operands, " + uint64(i))");
}

/// The statements that define v0, v1 and so on at position `i`, as far as `results` need them.
std::string statements(const Program& program, std::span<const Program::Value> results) {
  const auto& instructions = program.instructions();
  std::vector<bool> is_needed(instructions.size());
  for (const Program::Value result : results) is_needed[result] = true;
  std::string text;
  for (auto value = static_cast<Program::Value>(instructions.size()); value-- > 0;) {
    if (!is_needed[value]) continue;
    for (const Program::Value operand : instructions[value].operands) {
      if (operand >= 0) is_needed[operand] = true;
    }
    text.insert(0, concat("    const ", dtype_of_value(program, value), " v", value, " = ",
                          expression(program, value), ";\n"));
  }
  return text;
}

/// Whether each thread reads only the element of `argument` that has its own position.
bool is_read_in_order(const Program& program, int argument) {
  return std::ranges::all_of(program.inputs(), [&](const Program::Input& input) {
    return input.argument != argument || (input.offset == 0 && (product_of(program.shape()) == 1 ||
                                                                offset_of(program, input) == "i"));
  });
}

void allow_in_place(KernelBuilder& builder, const Program& program, int output) {
  const Signature& signature = builder.signature();
  const TensorSpec& written = signature.outputs[output];
  for (int input = 0; input < std::ssize(signature.inputs); ++input) {
    const TensorSpec& read = signature.inputs[input];
    if (read.shape.size() == written.shape.size() &&
        size_of(read.dtype) == size_of(written.dtype) && is_read_in_order(program, input)) {
      builder.allow_in_place({output, input});
    }
  }
}

/// Adds one kernel that reduces each line of the function `term` to `parts` elements of `result`.
void add_reduce_pass(KernelBuilder& builder, Arrays arrays, const std::string& term,
                     const ReduceSpec& spec, std::int64_t parts, const Array& result) {
  const auto [outer, count, inner] = spec.lines;
  const std::int64_t items = outer * parts * inner;
  // A warp reads along its line, which wastes bandwidth unless the line is contiguous.
  const bool shares_lines =
      parts == 1 && count >= 16 && (inner == 1 || items < kEnoughThreads / 16);
  const ThreadGroup threads = shares_lines ? ThreadGroup::warp : ThreadGroup::thread;
  arrays.push_back(result);
  builder.launch(items, threads, arrays,
                 concat("    const auto term = [&](int64 i) {\n", term, "    };\n    store(p",
                        arrays.size() - 1, " + item, reduce_line<", spec.op, ", ",
                        comma_separated({static_cast<int>(threads), count, inner, parts}),
                        ">(item, term)", spec.scaling, ");\n"));
}

/// Into how many parts to split each line, so that a few long lines still fill the GPU.
std::int64_t parts_for(const base::Lines& lines) {
  const std::int64_t results = lines.outer * lines.inner;
  const std::int64_t threads =
      results * (lines.inner == 1 ? static_cast<int>(ThreadGroup::warp) : 1);
  if (lines.count <= 256 || results == 0 || threads >= kEnoughThreads / 2) return 1;
  return std::min({lines.count / 16, kEnoughThreads / results, std::int64_t{8192}});
}

}  // namespace

std::string offset_text(std::span<const std::int64_t> shape, std::span<const std::int64_t> strides,
                        std::int64_t offset) {
  const std::int64_t size = product_of(shape);
  if (size == 0) return "0";
  // Division takes a GPU several times as long in 64 bits.
  const char* const position = size <= std::numeric_limits<int>::max() ? "uint32(i)" : "i";
  std::string text = offset == 0 ? "" : concat(offset);
  std::int64_t period = 1;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] == 1) continue;
    const std::int64_t stride = strides[axis];
    std::int64_t extent = shape[axis];
    while (axis > 0 && (shape[axis - 1] == 1 || strides[axis - 1] == stride * extent)) {
      extent *= shape[--axis];
    }
    if (extent == size && stride == 1 && offset == 0) return "i";
    if (stride != 0) {
      text += concat(text.empty() ? "" : " + ", "int64(", position, " / ", period,
                     period * extent == size ? "" : concat(" % ", extent), ") * ", stride);
    }
    period *= extent;
  }
  return text.empty() ? "0" : text;
}

// Each sum computes its own terms again, and does so before any input is overwritten.
void add_program(KernelBuilder& builder, const Program& program) {
  const std::span<const std::int64_t> shape = program.shape();
  Arrays arrays = builder.inputs();
  std::vector<Program::Value> stored;
  std::string stores;
  for (int output = 0; output < std::ssize(program.outputs()); ++output) {
    const auto& [value, sum] = program.outputs()[output];
    if (sum) {
      const base::Lines lines = {product_of(shape.first(sum->first)),
                                 product_of(shape.first(sum->last).subspan(sum->first)),
                                 product_of(shape.subspan(sum->last))};
      add_reduce(builder, program, value, {"Sum", lines, concat(" * float32(", sum->scale, ')')},
                 builder.output(output));
    } else {
      stores += concat("    p", arrays.size(), "[i] = v", value, ";\n");
      arrays.push_back(builder.output(output));
      stored.push_back(value);
      allow_in_place(builder, program, output);
    }
  }
  if (stored.empty()) return;
  builder.launch(product_of(shape), ThreadGroup::thread, arrays,
                 concat("    const int64 i = item;\n", statements(program, stored), stores));
}

void add_reduce(KernelBuilder& builder, const Program& program, Program::Value value,
                const ReduceSpec& spec, const Array& result) {
  const std::string term =
      concat(statements(program, {&value, 1}), "    return wide(v", value, ");\n");
  const std::int64_t parts = parts_for(spec.lines);
  if (parts == 1) return add_reduce_pass(builder, builder.inputs(), term, spec, 1, result);

  const auto [outer, count, inner] = spec.lines;
  const Array partial = builder.scratch(outer * parts * inner, widened(result.dtype));
  add_reduce_pass(builder, builder.inputs(), term, {spec.op, spec.lines}, parts, partial);
  add_reduce_pass(builder, {partial}, "    return p0[i];\n",
                  {spec.op, {outer, parts, inner}, spec.scaling}, 1, result);
}

void add_strided_read(KernelBuilder& builder, const Array& from, const Array& to,
                      const Shape& shape, const Ints& strides, std::int64_t offset) {
  builder.launch(shape.size(), ThreadGroup::thread, {from, to},
                 concat("    const int64 i = item;\n    p1[i] = p0[",
                        offset_text(shape.dims(), strides, offset), "];\n"));
}

}  // namespace cornu::detail::gpu
