#include "tables/windows.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "cornu/framework/ops.h"
#include "cornu/layers/basic.h"
#include "cornu/layers/merging.h"
#include "cornu/layers/wrappers.h"
#include "tables/table_layers.h"
#include "vectors.h"

namespace cornu::detail {

Windows::Windows(SampleTable& table, std::int64_t length, std::int64_t horizon,
                 std::span<const std::int32_t> groups, const RowTimes& when,
                 const TableTargets* targets)
    : table_(table), length_(length), horizon_(horizon) {
  constexpr std::int64_t kLongest = 100'000;
  if (std::min(length, horizon) < 1 || std::max(length, horizon) > kLongest)
    throw ValueError("--window and --horizon must be from 1 to ", kLongest, '.');
  std::map<std::int32_t, std::vector<std::int64_t>> series;
  for (std::int64_t i = 0; i < std::ssize(table.rows()); ++i)
    series[groups.empty() ? 0 : groups[i]].push_back(i);
  for (auto& [group, rows] : series) add_series(std::move(rows), when, targets);
  table.throw_problems();
  if (windows_.empty()) {
    throw ValueError(quote(table.request().path()), ": a sample needs ", length + horizon,
                     " consecutive rows, of which the last has a target, but there are none such.");
  }
  if (gaps_ > 0) {
    table.request().note(concat("Windows reach across ", counted(gaps_, "long gap"), " in ",
                                quote(when.column), ", as before row ", row_after_gap_,
                                ", as if no rows were missing."));
  }
  if (targets != nullptr) return;
  std::ranges::sort(windows_, {}, [&](const Window& window) { return order_[window.last]; });
  if (length > 1) {
    table.request().note(concat("Each line is the forecast made at its row. Those for the first ",
                                counted(length - 1, "row"),
                                " of a series lack some of their past."));
  }
}

void Windows::add_series(std::vector<std::int64_t> rows, const RowTimes& when,
                         const TableTargets* targets) {
  const std::vector<double>& times = when.times;
  std::vector<std::int64_t> dated;
  std::ranges::copy_if(rows, std::back_inserter(dated),
                       [&](std::int64_t row) { return !times.empty() && !std::isnan(times[row]); });
  if (!dated.empty() && times[dated.front()] > times[dated.back()]) {
    std::ranges::reverse(rows);
    std::ranges::reverse(dated);
  }
  check_steps(dated, when);

  const std::int64_t start = std::ssize(order_);
  series_starts_.push_back(start);
  order_.insert(order_.end(), rows.begin(), rows.end());
  const std::int64_t size = std::ssize(rows);
  for (std::int64_t i = 0; i < size; ++i) {
    if (targets != nullptr) {
      if (i + 1 < length_ || i + horizon_ >= size) continue;
      const std::int64_t target = rows[i + horizon_];
      if (!targets->is_complete(table_.rows()[target])) continue;
      target_times_.push_back(times.empty() ? static_cast<double>(i) / static_cast<double>(size)
                                            : times[target]);
    }
    windows_.push_back({start, start + i});
  }
}

void Windows::check_steps(std::span<const std::int64_t> dated, const RowTimes& when) {
  constexpr double kStepsInGap = 6;  // More than a long weekend.
  const auto row_at = [&](std::size_t i) {
    return table_.csv().row_number(table_.rows()[dated[i]]);
  };
  const auto step_to = [&](std::size_t i) {
    return when.times[dated[i]] - when.times[dated[i - 1]];
  };
  std::vector<double> steps;
  std::size_t repeats = 0;
  for (std::size_t i = 1; i < dated.size(); ++i) {
    if (step_to(i) > 0) steps.push_back(step_to(i));
    repeats += step_to(i) == 0 && !when.is_coarse ? 1 : 0;
    // A few repeats are such as the hour in which the clocks go back.
    if (step_to(i) >= 0 && (repeats < 2 || 20 * repeats < dated.size())) continue;
    return table_.add_problem(concat(
        quote(table_.request().path()), ": row ", row_at(i),
        step_to(i) < 0 ? " is out of time order by " : ", as many others, repeats the last row's ",
        quote(when.column),
        ". If the rows are of several series, name the column that tells those apart in --group. ",
        "Otherwise sort them, or --ignore this column when fitting to take them as they come."));
  }
  if (steps.empty()) return;
  std::ranges::nth_element(steps, steps.begin() + std::ssize(steps) / 2);
  for (std::size_t i = 1; i < dated.size(); ++i) {
    if (step_to(i) > kStepsInGap * steps[steps.size() / 2] && gaps_++ == 0)
      row_after_gap_ = row_at(i);
  }
}

std::vector<std::int64_t> Windows::last_rows() const {
  std::vector<std::int64_t> rows;
  for (const Window& window : windows_) rows.push_back(table_.rows()[order_[window.last]]);
  return rows;
}

std::vector<std::int64_t> Windows::target_rows() const {
  std::vector<std::int64_t> rows;
  for (const Window& window : windows_)
    rows.push_back(table_.rows()[order_[window.last + horizon_]]);
  return rows;
}

std::vector<std::int64_t> Windows::rows_within(std::span<const std::int64_t> windows) const {
  std::vector<std::int64_t> rows;
  std::int64_t next = 0;
  for (const std::int64_t index : windows) {
    const std::int64_t last = windows_[index].last;
    for (next = std::max(next, last + 1 - length_); next <= last; ++next)
      rows.push_back(order_[next]);
  }
  std::ranges::sort(rows);
  return rows;
}

Samples Windows::samples(const Tensor& inputs, const Tensor& targets) const {
  const std::int64_t width = inputs.dim(1);
  const auto cells =
      std::make_shared<std::vector<float>>(rows_at(inputs, order_).to_vector<float>());
  for (std::int64_t place = 0; place < std::ssize(order_); ++place) {
    if (std::ranges::binary_search(series_starts_, place)) continue;
    for (float& cell : std::span(*cells).subspan(place * width, width)) {
      if (std::isnan(cell)) cell = *(&cell - width);
    }
  }
  const auto windows = std::make_shared<const std::vector<Window>>(windows_);
  const auto read_run = [=, length = length_](std::int64_t first, std::int64_t count) {
    const Tensor x = Tensor::written_by(
        {{count, length, width}, DType::float32}, [&](std::span<std::byte> bytes) {
          auto* next = reinterpret_cast<float*>(bytes.data());
          for (const Window& window : std::span(*windows).subspan(first, count)) {
            for (std::int64_t place = window.last + 1 - length; place <= window.last; ++place)
              next =
                  std::copy_n(&(*cells)[std::max(place, window.series_start) * width], width, next);
          }
        });
    return targets.defined() ? Tree{x, slice_axis(targets, 0, {first, first + count})}
                             : Tree(std::vector{x});
  };

  const auto name_of = table_.names_of(targets.defined() ? target_rows() : last_rows());
  if (table_.request().keeps_in_memory(sizeof(float) * count() * length_ * width))
    return samples_in_memory(read_run(0, count()), name_of);
  return samples_in_runs(count(), read_run, name_of);
}

void describe_forecast(const std::vector<InputColumn>& columns, const Tensor& training_rows,
                       const Samples& samples, Findings& findings) {
  const auto each_row = [preprocess = table_preprocessing(columns, training_rows, /*targets=*/{})](
                            const Tensor& x) -> Tensor {
    const Tensor row = input({x.dim(2)}, {.name = "row"});
    const auto features = make<Network>(row, preprocess(row), {.name = "row_features"});
    return make<TimeDistributed>({.layer = features})(x);
  };
  findings.modality = Modality::series;
  findings.preprocess = each_row;
  if (!findings.class_ids.empty()) return;

  std::vector<std::int32_t> positions;
  std::vector<double> origins;
  std::vector<double> middles;
  for (const std::string& target : strings_of(findings.decisions["targets"])) {
    const auto column = std::ranges::find(columns, target, &InputColumn::name);
    positions.push_back(static_cast<std::int32_t>(column - columns.begin()));
    origins.push_back(column->origin);
    middles.push_back((column->range->low + column->range->high) / 2);
  }
  // The targets in each row of a window. A series may begin with gaps.
  const auto history = [which = vector_of(positions)](const Tensor& x) {
    return take(x, which, 2);
  };
  const auto latest = [=, middle = floats(middles)](const Tensor& x) {
    const Tensor last = take(history(x), x.dim(1) - 1, 1);
    return where(isnan(last), middle, last);
  };
  findings.baseline = [=, origin = floats(origins)](const Tensor& x) { return latest(x) + origin; };

  Tensor squares = zeros({std::ssize(positions)}, DType::float64);
  const Samples training = samples.at(findings.split.training);
  const Ref<DatasetIterator> batches = training.batches(1024).iterator();
  while (const std::optional<Tree> batch = batches->next()) {
    const Tensor changes = (*batch)[1].tensor() - findings.baseline((*batch)[0]);
    squares = squares + sum(square(cast(changes, DType::float64)), 0);
  }
  const Tensor step = where(greater(squares, 0), sqrt(squares / training.count()), 1.0);

  findings.outputs = std::ssize(positions);
  findings.preprocess = [=](const Tensor& x) -> Tensor {
    const Tensor past = history(x) - expand_dims(latest(x), 1);
    // The window as seen from its end. Far values are compressed, and not clipped.
    const Tensor relative = arcsinh(make<Rescaling>(
        {.scale = 1 / step}, {.name = "past_scale"})(where(isnan(past), 0.0, past)));
    return make<Concatenate>()({each_row(x), relative});
  };
  findings.postprocess = [=, baseline = findings.baseline](const Tensor& outputs,
                                                           const Tensor& x) -> Tensor {
    return make<Add>()(
        {baseline(x), make<Rescaling>({.scale = step}, {.name = "target_scale"})(outputs)});
  };
}

}  // namespace cornu::detail
