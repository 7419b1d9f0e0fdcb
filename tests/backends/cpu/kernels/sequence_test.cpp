// The recurrence and attention kernels write all their results and touch nothing else. The tests of
// their ops check the values.

#include <algorithm>
#include <deque>

#include "backends/cpu/kernels/guarded_array.h"
#include "cornu/kernels/attention.h"
#include "cornu/kernels/recurrence.h"

namespace cornu::kernels {
namespace {

// Guarded arrays. A result that was not written, or came from a stray read, shows as NaN.
class Arrays {
 public:
  ~Arrays() {
    for (const Floats& array : floats_) {
      EXPECT_TRUE(std::ranges::none_of(array.values(), [](double x) { return std::isnan(x); }));
    }
  }

  float* in(std::int64_t size, bool wanted = true) {
    float* const array = out(size, wanted);
    if (wanted) std::fill_n(array, size, 0.01F);
    return array;
  }

  float* out(std::int64_t size, bool wanted = true) {
    return wanted ? floats_.emplace_back(size).data() : nullptr;
  }

  std::uint8_t* flags(std::int64_t size) {
    std::uint8_t* const array = bytes_.emplace_back(size).data();
    for (std::int64_t i = 0; i < size; ++i) array[i] = i % 3 != 0;
    return array;
  }

  template <typename Pass>
  void* scratch_for(const Pass& pass) {
    return bytes_.emplace_back((pass->scratch_bytes() + 63) / 64 * 64).data();
  }

 private:
  std::deque<Floats> floats_;
  std::deque<GuardedArray<std::uint8_t>> bytes_;
};

void run_recurrence(Cell cell, const RecurrenceShape& shape) {
  const bool projects = shape.features > 0;
  const bool lstm = cell == Cell::lstm;
  const bool after = cell == Cell::gru_reset_after;
  const std::int64_t columns = gate_count(cell) * shape.units;
  const std::int64_t rows = shape.batch * shape.steps;
  const std::int64_t state = shape.batch * shape.units;
  Arrays a;
  const RecurrenceInputs inputs{.weights = a.in(shape.units * columns),
                                .dropout = a.in(shape.batch * columns, !projects),
                                .mask = a.flags(rows),
                                .input = a.in(rows * shape.features, projects),
                                .kernel = a.in(shape.features * columns, projects)};
  const SavedActivations<float> saved{a.out(rows * columns), a.out(rows * shape.units),
                                      a.out(rows * shape.units, lstm || after)};
  const auto forward = plan_recurrence({cell}, shape);
  forward->run(
      inputs,
      {a.in(rows * columns, !projects), a.in(columns, after), a.in(state), a.in(state, lstm),
       a.out(state), a.out(state, lstm), a.out(rows * shape.units), saved, a.in(columns, projects)},
      a.scratch_for(forward));
  const auto backward = plan_recurrence_gradient({cell}, shape);
  backward->run(inputs,
                {{saved.gates, saved.previous, saved.extra},
                 a.in(rows * shape.units),
                 a.in(state),
                 a.in(state, lstm),
                 a.out(rows * columns, !projects),
                 a.out(rows * columns, after && !projects),
                 a.out(state),
                 a.out(state, lstm),
                 a.out(rows * shape.features, projects),
                 a.out(shape.features * columns, projects),
                 a.out(columns, projects),
                 a.out(shape.units * columns, projects),
                 a.out(columns, after && projects)},
                a.scratch_for(backward));
}

TEST(Recurrence, StaysWithinItsArrays) {
  for_each_machine([] {
    for (const Cell cell :
         {Cell::simple, Cell::lstm, Cell::gru_reset_after, Cell::gru_reset_before}) {
      for (const RecurrenceShape& shape :
           {RecurrenceShape{2, 0, 3}, {1, 2, 16}, {53, 2, 7}, {1, 3, 131}}) {
        run_recurrence(cell, shape);
      }
      if (cell != Cell::gru_reset_before) run_recurrence(cell, {51, 6, 9, 5});
    }
  });
}

void run_attention(AttentionShape shape) {
  shape.mask = {.key = shape.queries, .query = 1};
  const std::int64_t queries = shape.batch * shape.queries * shape.heads;
  const std::int64_t keys = shape.batch * shape.keys * shape.key_heads;
  Arrays a;
  const AttentionInputs inputs{a.in(queries * shape.key_depth), a.in(keys * shape.key_depth),
                               a.in(keys * shape.value_depth), a.flags(shape.keys * shape.queries),
                               a.flags(queries * shape.keys)};
  const AttentionForward results{a.out(queries * shape.value_depth), a.out(queries),
                                 a.flags(queries)};
  const auto forward = plan_attention({.causal = true}, shape);
  forward->run(inputs, results, a.scratch_for(forward));
  const auto backward = plan_attention_gradient({.causal = true}, shape);
  backward->run(inputs,
                {results.logsumexp, a.in(queries * shape.value_depth), a.in(queries),
                 a.out(queries * shape.key_depth), a.out(keys * shape.key_depth),
                 a.out(keys * shape.value_depth)},
                a.scratch_for(backward));
}

TEST(Attention, StaysWithinItsArrays) {
  for_each_machine([] {
    run_attention({});
    run_attention({2, 5, 9, 4, 2, 3, 67});
    run_attention({1, 135, 131, 2, 1, 17, 5});
  });
}

}  // namespace
}  // namespace cornu::kernels
