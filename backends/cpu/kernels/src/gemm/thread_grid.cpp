#include "gemm/thread_grid.h"

#include <algorithm>
#include <limits>

#include "gemm/matmul_plans.h"

namespace cornu::kernels {
namespace {

// Roughly the cycles that the slowest part takes.
double cost_of(const ThreadGrid& grid, const MatmulShape& shape, const Microkernels& ukernels,
               std::int64_t width) {
  constexpr double kMultiplyAdd = 0.5;
  constexpr double kFetchVector = 3;  // From the shared cache, or another core's.
  constexpr double kBarrierCost = 1500;
  const auto share = [](std::int64_t count, int parts) {
    return static_cast<double>(divide_up(count, parts));
  };
  const auto lanes = static_cast<double>(ukernels.lanes);
  const double rows = share(shape.m, grid.rows);
  const double depth = share(shape.k, grid.depth);
  const double vectors = share(divide_up(shape.n, width), grid.columns) * width / lanes;
  // Unpacked weights were last written by an optimizer, whose threads each take whole rows. So only
  // a thread that takes a range of the depth finds them in its own core's caches.
  const bool fetches_far =
      !shape.packed && !shape.transpose_a && !shape.transpose_b && grid.depth == 1;
  const double one = kMultiplyAdd * rows * depth * vectors +
                     kFetchVector * depth * ((fetches_far ? 2 : 1) * vectors + rows / lanes) +
                     (grid.depth > 1 ? 2 * kFetchVector * rows * vectors + kBarrierCost : 0);
  return share(batch_size(shape), grid.batch) * one;
}

}  // namespace

ThreadGrid choose_grid(const MatmulShape& shape, const Microkernels& ukernels, std::int64_t width) {
  // With fewer rows than this, fetching b takes longer than multiplying.
  constexpr std::int64_t kMemoryBoundRows = 4;
  const std::int64_t batch = batch_size(shape);
  const int parts = gemm_parts(batch * std::max(shape.m, kMemoryBoundRows) *
                               divide_up(shape.n, ukernels.lanes) * shape.k);
  ThreadGrid best;
  double least = std::numeric_limits<double>::infinity();
  // Each axis takes the most that the others leave, so a count with awkward factors wastes little.
  for (int b = 1; b <= std::min<std::int64_t>(parts, batch); ++b) {
    for (int k = 1; k <= (batch == 1 ? parts : 1); ++k) {
      for (int n = 1; n <= std::min<std::int64_t>(parts / (b * k), divide_up(shape.n, width));
           ++n) {
        const auto m = static_cast<int>(std::min<std::int64_t>(parts / (b * k * n), shape.m));
        const ThreadGrid grid{.batch = b, .rows = m, .columns = n, .depth = k};
        if (const double cost = cost_of(grid, shape, ukernels, width); cost < least) {
          least = cost;
          best = grid;
        }
      }
    }
  }
  return best;
}

}  // namespace cornu::kernels
