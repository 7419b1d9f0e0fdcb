#include "cornu/kernels/fused_kernel.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "cornu/kernels/base.h"
#include "elementwise/fused_plan.h"
#include "elementwise/fused_tiles.h"
#include "grain.h"

namespace cornu::kernels {
namespace {

float* partial_of(const FusedPlan::Sum& sum, std::byte* scratch) {
  return reinterpret_cast<float*>(scratch + sum.partial);
}

double* totals_of(const FusedPlan::Sum& sum, std::byte* scratch) {
  return reinterpret_cast<double*>(scratch + sum.totals);
}

/// Runs one part's tiles.
class PartRunner {
 public:
  PartRunner(const FusedPlan& plan, const void* const* arguments, void* const* outputs,
             std::byte* scratch)
      : plan_(plan),
        arguments_(arguments),
        outputs_(outputs),
        scratch_(scratch),
        slots_(reinterpret_cast<const void**>(scratch)),
        gathered_(reinterpret_cast<std::int64_t*>(scratch + plan.gathered_offsets)) {}

  void run(Range tiles) {
    const void** slot = slots_ + plan_.sources.size() + plan_.destinations.size();
    for (const std::size_t buffer : plan_.buffers) *slot++ = scratch_ + buffer;
    for (const FusedPlan::Sum& sum : plan_.sums) {
      if (sum.partial != 0) std::fill_n(partial_of(sum, scratch_), sum.size(), 0.0F);
      if (sum.totals != 0) std::fill_n(totals_of(sum, scratch_), sum.size(), 0.0);
    }

    const std::int64_t extent = plan_.extents[plan_.cut_axis];
    if (tiles.begin > 0) {
      outer_ = tiles.begin / plan_.blocks;
      index_ = tiles.begin % plan_.blocks * plan_.block;
    }
    for (std::int64_t tile = tiles.begin; tile < tiles.end; ++tile) {
      const std::int64_t block = std::min(plan_.block, extent - index_);
      begin_ = (outer_ * extent + index_) * plan_.inner;
      count_ = block * plan_.inner;
      set_slots(block, tile == tiles.begin);
      for (const FusedPlan::Step& step : plan_.steps) run_step(step);
      index_ += block;
      if (index_ == extent) {
        index_ = 0;
        ++outer_;
      }
    }
  }

 private:
  std::int64_t offset_of(const FusedPlan::Source& source) const {
    if (source.dense) return begin_;
    std::int64_t offset = source.offset + index_ * source.strides[plan_.cut_axis];
    std::int64_t rest = outer_;
    for (int axis = plan_.cut_axis - 1; axis > 0; --axis) {
      offset += rest % plan_.extents[axis] * source.strides[axis];
      rest /= plan_.extents[axis];
    }
    return offset + rest * source.strides[0];
  }

  void set_slots(std::int64_t block, bool first_tile) {
    const void** slot = slots_;
    for (const FusedPlan::Source& source : plan_.sources) {
      const std::int64_t offset = offset_of(source);
      const std::byte* data =
          static_cast<const std::byte*>(arguments_[source.argument]) + offset * source.element_size;
      if (source.buffer != 0) {
        // A bias has the same offset in every tile, so it is gathered once, for the largest.
        std::int64_t& gathered = gathered_[slot - slots_];
        const int axis = plan_.cut_axis;
        const bool periodic = source.strides[axis] == 0;
        if (first_tile || !periodic || gathered != offset) {
          gather_tile(
              {data, source.element_size, periodic ? plan_.block : block, &plan_.extents[axis],
               &source.strides[axis], static_cast<int>(plan_.extents.size()) - axis},
              scratch_ + source.buffer);
          gathered = offset;
        }
        data = scratch_ + source.buffer;
      }
      *slot++ = data;
    }
    for (const FusedPlan::Destination& to : plan_.destinations) {
      *slot++ = static_cast<std::byte*>(outputs_[to.output]) + begin_ * to.element_size;
    }
  }

  void run_step(const FusedPlan::Step& step) {
    const void* a = slots_[step.operands[0]];
    const void* b = slots_[step.operands[1]];
    const void* c = slots_[step.operands[2]];
    if (step.action == FusedPlan::Action::loop) [[likely]] {
      step.loop(a, b, c, const_cast<void*>(slots_[step.result]), count_, step.repeated);
    } else if (step.action == FusedPlan::Action::random) {
      const auto word = [](const void* from) { return *static_cast<const std::uint64_t*>(from); };
      draw_serially(step.distribution, {word(a), word(b)}, word(c) + begin_, count_,
                    const_cast<void*>(slots_[step.result]));
    } else {
      accumulate_sum(plan_.sums[step.result], static_cast<const float*>(a));
    }
  }

  void accumulate_sum(const FusedPlan::Sum& sum, const float* tile) const {
    const std::int64_t matrix = sum.rows * sum.columns;
    const std::int64_t first = begin_ / matrix * sum.columns;
    if (sum.partial == 0) {
      float* out = static_cast<float*>(outputs_[sum.output]) + first;
      sum_rows({tile, count_ / matrix, sum.rows, sum.columns}, sum.scale, false, out);
    } else {
      // The tile is some rows of one matrix, or a piece of one row.
      const std::int64_t columns = std::min(sum.columns, count_);
      const std::int64_t rows = count_ / columns;
      const std::int64_t at = first + begin_ % sum.columns;
      float* out = partial_of(sum, scratch_) + at;
      sum_rows({tile, 1, rows, columns}, 1, true, out);
      if (sum.totals == 0) return;
      const std::int64_t chain = FusedPlan::kMaxPartialTiles * plan_.tile_rows(sum);
      if (begin_ / sum.columns % chain + rows < chain) return;
      double* totals = totals_of(sum, scratch_) + at;
      for (std::int64_t i = 0; i < columns; ++i) totals[i] += std::exchange(out[i], 0.0F);
    }
  }

  const FusedPlan& plan_;
  const void* const* arguments_;
  void* const* outputs_;
  std::byte* scratch_;
  const void** slots_;
  std::int64_t* gathered_;
  // The current tile: its flat index before the cut axis, its index on that axis, its elements.
  std::int64_t outer_ = 0;
  std::int64_t index_ = 0;
  std::int64_t begin_ = 0;
  std::int64_t count_ = 0;
};

/// Adds up the parts' sums for a `range` of the results.
void combine_parts(const FusedPlan& plan, const FusedPlan::Sum& sum, std::byte* scratch,
                   Range range, float* out) {
  if (sum.totals != 0) {
    for (std::int64_t i = range.begin; i < range.end; ++i) {
      double total = 0;
      for (int part = 0; part < plan.parts; ++part) {
        std::byte* own = scratch + part * plan.part_bytes;
        total += totals_of(sum, own)[i] + partial_of(sum, own)[i];
      }
      out[i] = static_cast<float>(total * sum.scale);
    }
    return;
  }
  const std::int64_t count = range.end - range.begin;
  float* total = partial_of(sum, scratch) + range.begin;
  for (int part = 1; part < plan.parts; ++part) {
    const float* term = partial_of(sum, scratch + part * plan.part_bytes) + range.begin;
    plan.add(total, term, nullptr, total, count, 0);
  }
  plan.multiply(total, &sum.scale, nullptr, out + range.begin, count, 0b10);
}

}  // namespace

void FusedKernel::run(const void* const* arguments, void* const* outputs, void* scratch) const {
  const FusedPlan& plan = *plan_;
  if (plan.tiles == 0) {
    for (const FusedPlan::Sum& sum : plan.sums) {
      std::fill_n(static_cast<float*>(outputs[sum.output]), sum.size(), 0 * sum.scale);
    }
    return;
  }
  std::byte* aligned = static_cast<std::byte*>(scratch) +
                       -reinterpret_cast<std::uintptr_t>(scratch) % FusedPlan::kAlignment;
  if (plan.parts == 1) {
    PartRunner(plan, arguments, outputs, aligned).run({0, plan.tiles});
  } else {
    run_parts(plan.parts, [&](int part) {
      PartRunner(plan, arguments, outputs, aligned + part * plan.part_bytes)
          .run(share_of(plan.tiles, part, plan.parts));
    });
  }
  for (const FusedPlan::Sum& sum : plan.sums) {
    if (sum.partial == 0) continue;
    const std::int64_t grain = sum.totals != 0 ? kScalarStepsPerPart : kAdditionsPerPart;
    parallel_for(sum.size(), grain / plan.parts, [&](std::int64_t begin, std::int64_t end) {
      combine_parts(plan, sum, aligned, {begin, end}, static_cast<float*>(outputs[sum.output]));
    });
  }
}

}  // namespace cornu::kernels
