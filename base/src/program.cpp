#include "cornu/base/program.h"

#include <algorithm>
#include <utility>

namespace cornu::base {

Program::Program(Extents shape) : shape_(std::move(shape)) {}

Program::Value Program::append(const Instruction& instruction) {
  instructions_.push_back(instruction);
  return static_cast<Value>(instructions_.size()) - 1;
}

Program::Value Program::find_or_append(const Instruction& instruction) {
  const auto found = std::ranges::find(instructions_, instruction);
  if (found == instructions_.end()) return append(instruction);
  return static_cast<Value>(found - instructions_.begin());
}

Program::Value Program::input(int argument, Type type, std::span<const std::int64_t> shape) {
  Extents strides(shape_.size());
  std::int64_t stride = 1;
  for (std::size_t back = 1; back <= shape.size(); ++back) {
    const std::int64_t extent = shape[shape.size() - back];
    if (extent != 1) strides[strides.size() - back] = stride;
    stride *= extent;
  }
  return strided_input(argument, type, std::move(strides), 0);
}

Program::Value Program::strided_input(int argument, Type type, Extents strides,
                                      std::int64_t offset) {
  inputs_.push_back({argument, std::move(strides), offset});
  return append({Kind::input, type, static_cast<int>(inputs_.size()) - 1});
}

Program::Value Program::apply(Function function, std::span<const Value> operands) {
  const Type type = instructions_[operands.back()].type;
  const Type computed = compute_type(type);
  const FunctionInfo& facts = info(function);
  Instruction instruction{Kind::function, facts.result_type(computed), static_cast<int>(function)};
  for (int i = 0; i < facts.arity(); ++i) {
    instruction.operands[i] = cast(operands[i], facts.operand_type(i, computed));
  }
  return cast(find_or_append(instruction), facts.result_type(type));
}

Program::Value Program::cast(Value value, Type type) {
  return instructions_[value].type == type ? value
                                           : find_or_append({Kind::cast, type, 0, {value, -1, -1}});
}

Program::Value Program::random(Distribution distribution, Value key, Value counter, Value first) {
  const Type type = distribution == Distribution::bits ? Type::int32 : Type::float32;
  return append({Kind::random, type, static_cast<int>(distribution), {key, counter, first}});
}

void Program::output(Value value) {
  // An instruction writes straight into its output, so an input or a second use needs a copy.
  bool needs_copy = instructions_[value].kind == Kind::input;
  for (const Output& other : outputs_) {
    needs_copy |= other.value == value && !other.sum;
  }
  if (needs_copy) value = append({Kind::cast, instructions_[value].type, 0, {value, -1, -1}});
  outputs_.push_back({value, {}});
}

void Program::output(Value value, Sum sum) {
  // A broadcast input may be a single element rather than a tile.
  if (const Instruction source = instructions_[value]; source.kind == Kind::input) {
    const Extents& strides = inputs_[source.detail].strides;
    if (std::ranges::count(strides, 0) > 0)
      value = append({Kind::cast, source.type, 0, {value, -1, -1}});
  }
  outputs_.push_back({value, sum});
}

}  // namespace cornu::base
