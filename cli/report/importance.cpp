#include "report/importance.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <random>

#include "cornu/features/encoder.h"
#include "cornu/framework/ops.h"

namespace cornu::cli {
namespace {

/// Each column takes one pass over the samples, so a wide table is judged on fewer of them.
constexpr std::int64_t kCellsToShuffle = 200'000;
constexpr std::int64_t kFewestToShuffle = 32;

std::vector<std::int64_t> random_order(std::int64_t count) {
  std::vector<std::int64_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, std::mt19937_64(count));
  return order;
}

}  // namespace

std::vector<Importance> permutation_importance(std::span<const Trial> trials,
                                               std::int64_t batch_size) {
  std::map<std::string, double> rises;
  double total_loss = 0;
  for (const Trial& trial : trials) {
    const std::vector<EncodedColumn> columns = Encoder(*trial.model).columns();
    if (columns.empty() || columns[0].positions.empty()) return {};
    const Samples& all = trial.judged_samples();
    std::vector<std::int64_t> chosen = random_order(all.count());
    chosen.resize(
        std::min(all.count(), std::max(kCellsToShuffle / std::ssize(columns), kFewestToShuffle)));
    const Batch batch = all.at(chosen).first(std::ssize(chosen));
    const Tensor x = batch.x;
    const Tensor mixed = gather(x, Tensor::copy_of(random_order(x.dim(0)), {x.dim(0)}));
    const auto loss_on = [&](const Tensor& inputs) {
      return trial.model->evaluate(inputs, batch.y, {.batch_size = batch_size})["loss"];
    };
    const double loss = loss_on(x);
    total_loss += loss;
    for (const EncodedColumn& column : columns) {
      std::vector<std::int32_t> is_mixed(x.dim(-1));
      for (const std::int64_t position : column.positions) is_mixed.at(position) = 1;
      rises[column.name] +=
          loss_on(where(greater(Tensor::copy_of(is_mixed, {x.dim(-1)}), 0), mixed, x)) - loss;
    }
  }
  std::vector<Importance> ranking;
  if (!(total_loss > 0)) return ranking;
  for (const auto& [column, rise] : rises) ranking.push_back({column, rise / total_loss});
  std::ranges::stable_sort(ranking, std::greater(), &Importance::rise);
  return ranking;
}

}  // namespace cornu::cli
