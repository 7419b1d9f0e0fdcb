#include "elementwise/fused_plan.h"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <numeric>
#include <vector>

#include "cornu/base/machine.h"
#include "cornu/kernels/base.h"
#include "cornu/kernels/cast.h"
#include "cornu/kernels/fused_kernel.h"
#include "grain.h"

namespace cornu::kernels {
namespace {

/// Makes the plan for a program.
class Planner {
 public:
  explicit Planner(const Program& program) : program_(program), code_(program.instructions()) {}

  FusedPlan plan() && {
    plan_.add = loop_for(Function::add, Type::float32);
    plan_.multiply = loop_for(Function::multiply, Type::float32);
    count_uses();
    merge_multiply_adds();
    merge_axes();
    describe_outputs();
    if (elements_between(0, rank()) == 0) {
      plan_.tiles = 0;
      return std::move(plan_);
    }
    cut_tiles();
    describe_sources();
    schedule();
    lay_out_scratch();
    const std::int64_t work = elements_between(0, rank()) * cost_;
    plan_.parts =
        static_cast<int>(std::min<std::int64_t>(parts_for(work, kAdditionsPerPart), plan_.tiles));
    return std::move(plan_);
  }

 private:
  using Instruction = Program::Instruction;
  using Kind = Program::Kind;
  using Value = Program::Value;

  int rank() const { return static_cast<int>(program_.shape().size()); }

  std::int64_t elements_between(int begin, int end) const {
    return std::accumulate(program_.shape().begin() + begin, program_.shape().begin() + end,
                           std::int64_t{1}, std::multiplies());
  }

  static bool is(const Instruction& instruction, Function function) {
    return instruction.kind == Kind::function && instruction.type == Type::float32 &&
           instruction.detail == static_cast<int>(function);
  }

  void count_uses() {
    uses_.resize(code_.size());
    for (const Instruction& instruction : code_) {
      for (const Value operand : instruction.operands) {
        if (operand >= 0) ++uses_[operand];
      }
    }
    for (const Program::Output& output : program_.outputs()) ++uses_[output.value];
  }

  // A step is bound by its stores, so one multiply-add costs half as much as the two steps that it
  // replaces.
  void merge_multiply_adds() {
    for (Instruction& sum : code_) {
      for (int side = 0; side < 2 && is(sum, Function::add); ++side) {
        const Value term = sum.operands[side];
        Instruction& product = code_[term];
        if (!is(product, Function::multiply) || uses_[term] != 1) continue;
        sum.detail = static_cast<int>(Function::multiply_add);
        sum.operands = {product.operands[0], product.operands[1], sum.operands[1 - side]};
        product.operands = {-1, -1, -1};
        uses_[term] = 0;
      }
    }
  }

  bool can_merge(int axis) const {
    const std::int64_t extent = program_.shape()[axis];
    for (const Program::Output& output : program_.outputs()) {
      if (!output.sum) continue;
      for (const int edge : {output.sum->first, output.sum->last}) {
        if (elements_between(edge, rank()) == elements_between(axis, rank())) return false;
      }
    }
    for (std::size_t i = 0; i < program_.inputs().size(); ++i) {
      const std::int64_t stride = program_.inputs()[i].strides[axis];
      if (plan_.sources[i].strides.back() != stride * extent) return false;
    }
    return true;
  }

  void merge_axes() {
    plan_.sources.resize(program_.inputs().size());
    for (int axis = 0; axis < rank(); ++axis) {
      if (program_.shape()[axis] == 1) continue;
      if (plan_.extents.empty() || !can_merge(axis)) add_unit_axis();
      plan_.extents.back() *= program_.shape()[axis];
      for (std::size_t i = 0; i < program_.inputs().size(); ++i) {
        plan_.sources[i].strides.back() = program_.inputs()[i].strides[axis];
      }
    }
    if (plan_.extents.empty()) add_unit_axis();
  }

  void add_unit_axis() {
    plan_.extents.push_back(1);
    for (FusedPlan::Source& source : plan_.sources) source.strides.push_back(1);
  }

  void describe_outputs() {
    slots_.resize(code_.size(), -1);
    for (int index = 0; const Program::Output& output : program_.outputs()) {
      if (const auto& sum = output.sum) {
        plan_.sums.push_back({index, elements_between(0, sum->first),
                              elements_between(sum->first, sum->last),
                              elements_between(sum->last, rank()), sum->scale});
      } else {
        slots_[output.value] = static_cast<int>(plan_.sources.size() + plan_.destinations.size());
        plan_.destinations.push_back({index, element_size(output.value)});
      }
      ++index;
    }
  }

  std::int64_t element_size(Value value) const {
    return static_cast<std::int64_t>(size_of(code_[value].type));
  }

  void cut_tiles() {
    // Room for a dozen arrays of floats: a typical program's sources, buffers and destinations.
    const std::int64_t capacity = base::cache_sizes().level1 / 12 / 4;
    int& axis = plan_.cut_axis;
    for (axis = static_cast<int>(plan_.extents.size()) - 1;
         axis > 0 && plan_.inner * plan_.extents[axis] <= capacity; --axis) {
      plan_.inner *= plan_.extents[axis];
    }
    const std::int64_t extent = plan_.extents[axis];
    // Where it can, a tile holds whole groups of random numbers, or else at least whole vectors.
    plan_.block = capacity / plan_.inner;
    for (const std::int64_t unit : {128, 16}) {
      const std::int64_t step = unit / std::gcd(unit, plan_.inner);
      if (step > plan_.block) continue;
      plan_.block -= plan_.block % step;
      break;
    }
    if (extent * plan_.inner <= capacity) plan_.block = extent;
    plan_.blocks = (extent + plan_.block - 1) / plan_.block;
    plan_.tiles = elements_between(0, rank()) / (extent * plan_.inner) * plan_.blocks;
  }

  /// Whether the axes from `first` on have the strides of a dense array times `scale`.
  bool has_strides(const FusedPlan::Source& source, int first, std::int64_t scale) const {
    for (int axis = static_cast<int>(plan_.extents.size()) - 1; axis >= first; --axis) {
      if (source.strides[axis] != scale) return false;
      scale *= plan_.extents[axis];
    }
    return true;
  }

  void describe_sources() {
    for (Value value = 0; value < static_cast<Value>(code_.size()); ++value) {
      if (code_[value].kind != Kind::input) continue;
      const int index = slots_[value] = code_[value].detail;
      FusedPlan::Source& source = plan_.sources[index];
      source.argument = program_.inputs()[index].argument;
      source.offset = program_.inputs()[index].offset;
      source.element_size = element_size(value);
      source.repeated = has_strides(source, plan_.cut_axis, 0);
      source.dense = source.offset == 0 && has_strides(source, 0, 1);
    }
  }

  int first_buffer_slot() const {
    return static_cast<int>(plan_.sources.size() + plan_.destinations.size());
  }

  int take_buffer(std::int64_t size) {
    const auto fits = [&](int slot) { return buffer_sizes_[slot - first_buffer_slot()] == size; };
    const auto found = std::find_if(free_slots_.rbegin(), free_slots_.rend(), fits);
    if (found == free_slots_.rend()) {
      buffer_sizes_.push_back(size);
      return first_buffer_slot() + static_cast<int>(buffer_sizes_.size()) - 1;
    }
    const int slot = *found;
    free_slots_.erase(std::next(found).base());
    return slot;
  }

  /// Makes `value` operand `index` of the next step.
  void read(Value value, int index, FusedPlan::Step& step) {
    const int slot = step.operands[index] = slots_[value];
    if (code_[value].kind == Kind::input) {
      plan_.sources[slot].last_step = static_cast<int>(plan_.steps.size());
      step.repeated |= plan_.sources[slot].repeated ? 1U << index : 0;
    }
    if (--uses_[value] == 0 && slot >= first_buffer_slot()) free_slots_.push_back(slot);
  }

  void schedule() {
    for (Value value = 0; value < static_cast<Value>(code_.size()); ++value) {
      if (uses_[value] == 0) continue;
      if (code_[value].kind != Kind::input) schedule_instruction(value);
      for (int sum = 0; const Program::Output& output : program_.outputs()) {
        if (!output.sum) continue;
        if (output.value == value) schedule_sum(output, sum);
        ++sum;
      }
    }
  }

  void schedule_instruction(Value value) {
    const Instruction& instruction = code_[value];
    FusedPlan::Step step;
    Type type = instruction.type;
    for (int i = 0; i < 3 && instruction.operands[i] >= 0; ++i) {
      read(instruction.operands[i], i, step);
      type = code_[instruction.operands[i]].type;
    }
    if (instruction.kind == Kind::function) {
      const auto function = static_cast<Function>(instruction.detail);
      step.loop = loop_for(function, type);
      constexpr int kScalarSlowdown = 8;
      cost_ += info(function).cost * (type == Type::float32 ? 1 : kScalarSlowdown);
    } else if (instruction.kind == Kind::cast) {
      step.loop = cast_loop_for(type, instruction.type);
      ++cost_;
    } else {
      step.action = FusedPlan::Action::random;
      step.distribution = static_cast<Distribution>(instruction.detail);
      cost_ += cost_of(step.distribution);
    }
    if (slots_[value] < 0) {
      slots_[value] = take_buffer(element_size(value));
    } else {
      plan_.destinations[slots_[value] - plan_.sources.size()].step =
          static_cast<int>(plan_.steps.size());
    }
    step.result = slots_[value];
    plan_.steps.push_back(step);
  }

  void schedule_sum(const Program::Output& output, int sum) {
    FusedPlan::Step step;
    read(output.value, 0, step);
    step.result = sum;
    step.action = FusedPlan::Action::sum;
    plan_.steps.push_back(step);
    ++cost_;
  }

  // The spare line lets a gather overshoot, and keeps buffers from sharing their cache sets.
  std::size_t reserve(std::size_t bytes) {
    const std::size_t offset = plan_.part_bytes;
    constexpr std::size_t kLine = FusedPlan::kAlignment;
    plan_.part_bytes += (bytes + kLine - 1) / kLine * kLine + kLine;
    return offset;
  }

  void lay_out_scratch() {
    const std::int64_t tile = plan_.block * plan_.inner;
    reserve((first_buffer_slot() + buffer_sizes_.size()) * sizeof(void*));
    plan_.gathered_offsets = reserve(plan_.sources.size() * sizeof(std::int64_t));
    for (const std::int64_t size : buffer_sizes_) plan_.buffers.push_back(reserve(tile * size));
    for (FusedPlan::Source& source : plan_.sources) {
      if (source.repeated || has_strides(source, plan_.cut_axis, 1)) continue;
      source.buffer = reserve(tile * source.element_size);
    }
    for (FusedPlan::Sum& sum : plan_.sums) {
      const bool whole = plan_.tiles == 1 || plan_.inner >= sum.rows * sum.columns;
      if (whole) continue;
      sum.partial = reserve(sum.size() * sizeof(float));
      if (sum.rows > FusedPlan::kMaxPartialTiles * plan_.tile_rows(sum)) {
        sum.totals = reserve(sum.size() * sizeof(double));
      }
    }
  }

  const Program& program_;
  std::vector<Instruction> code_;
  std::vector<int> uses_;
  std::vector<int> slots_;
  std::vector<std::int64_t> buffer_sizes_;
  std::vector<int> free_slots_;
  std::int64_t cost_ = 0;
  FusedPlan plan_;
};

}  // namespace

FusedKernel::FusedKernel(const Program& program)
    : plan_(std::make_shared<const FusedPlan>(Planner(program).plan())) {}

std::size_t FusedKernel::scratch_bytes() const {
  return plan_->parts * plan_->part_bytes + FusedPlan::kAlignment;
}

bool FusedKernel::can_overwrite(int output, int argument) const {
  for (const FusedPlan::Destination& destination : plan_->destinations) {
    if (destination.output != output) continue;
    return std::all_of(plan_->sources.begin(), plan_->sources.end(), [&](const auto& source) {
      return source.argument != argument ||
             (source.dense && source.element_size == destination.element_size &&
              source.last_step <= destination.step);
    });
  }
  return false;
}

}  // namespace cornu::kernels
