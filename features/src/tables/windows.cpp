#include "tables/windows.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "cornu/framework/ops.h"
#include "cornu/layers/basic.h"
#include "cornu/layers/merging.h"
#include "cornu/layers/wrappers.h"
#include "tables/table_layers.h"

namespace cornu::detail {

Windows::Windows(SampleTable& table, std::int64_t length, std::int64_t horizon,
                 std::span<const std::int32_t> groups, std::span<const double> times,
                 const TableTargets* targets)
    : table_(table), length_(length), horizon_(horizon) {
  constexpr std::int64_t kLongest = 100'000;
  if (std::min(length, horizon) < 1 || std::max(length, horizon) > kLongest)
    throw ValueError("--window and --horizon must be from 1 to ", kLongest, '.');
  std::map<std::int32_t, std::vector<std::int64_t>> series;
  for (std::int64_t i = 0; i < std::ssize(table.rows()); ++i)
    series[groups.empty() ? 0 : groups[i]].push_back(i);
  for (auto& [group, rows] : series) add_series(std::move(rows), times, targets);
  table.throw_problems();
  if (windows_.empty()) {
    throw ValueError(quote(table.request().path()), ": a sample needs ", length + horizon,
                     " consecutive rows, of which the last has a target, but there are none such.");
  }
  if (targets != nullptr) return;
  std::ranges::sort(windows_, {}, [&](const Window& window) { return order_[window.last]; });
  if (length > 1) {
    table.request().note(concat("Each line is the forecast made at its row. Those for the first ",
                                counted(length - 1, "row"),
                                " of a series lack some of their past."));
  }
}

void Windows::add_series(std::vector<std::int64_t> rows, std::span<const double> times,
                         const TableTargets* targets) {
  std::vector<std::int64_t> dated;
  std::ranges::copy_if(rows, std::back_inserter(dated),
                       [&](std::int64_t row) { return !times.empty() && !std::isnan(times[row]); });
  if (!dated.empty() && times[dated.front()] > times[dated.back()]) {
    std::ranges::reverse(rows);
    std::ranges::reverse(dated);
  }
  const auto early =
      std::ranges::is_sorted_until(dated, {}, [&](std::int64_t row) { return times[row]; });
  if (early != dated.end()) {
    table_.add_problem(concat(quote(table_.request().path()), ": row ",
                              table_.csv().row_number(table_.rows()[*early]),
                              " is out of time order. Sort the rows, or if they are of several ",
                              "series, name the column that tells those apart in --group."));
  }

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
  const auto cells = std::make_shared<std::vector<float>>(
      gather(inputs, Tensor::copy_of(order_, {std::ssize(order_)})).to_vector<float>());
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

  std::vector<std::int64_t> numbers = targets.defined() ? target_rows() : last_rows();
  for (std::int64_t& row : numbers) row = table_.csv().row_number(row);
  const auto name_of = [numbers = std::move(numbers)](std::int64_t index) {
    return concat("row ", numbers[index]);
  };
  if (table_.request().keeps_in_memory(sizeof(float) * count() * length_ * width))
    return samples_in_memory(read_run(0, count()), name_of);
  const auto read_one = [=](std::int64_t index) {
    return read_run(index, 1).map([](const Tensor& batch) { return squeeze(batch, 0); });
  };
  Samples samples = samples_in_files(count(), read_one, name_of);
  samples.read_run = read_run;
  return samples;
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
  const auto as_floats = [](const std::vector<double>& values) {
    return cast(Tensor::copy_of(values, {std::ssize(values)}), DType::float32);
  };
  // The targets in each row of a window. A series may begin with gaps.
  const auto history = [which = Tensor::copy_of(positions, {std::ssize(positions)})](
                           const Tensor& x) { return take(x, which, 2); };
  const auto latest = [=, middle = as_floats(middles)](const Tensor& x) {
    const Tensor last = take(history(x), x.dim(1) - 1, 1);
    return where(isnan(last), middle, last);
  };
  findings.baseline = [=, origin = as_floats(origins)](const Tensor& x) {
    return latest(x) + origin;
  };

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
