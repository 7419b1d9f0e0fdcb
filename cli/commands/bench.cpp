#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <string>
#include <vector>

#include "commands/arguments/compile_arguments.h"
#include "commands/arguments/data_arguments.h"
#include "commands/arguments/shared_arguments.h"
#include "commands/commands.h"
#include "cornu/framework/messages.h"
#include "cornu/framework/ops.h"
#include "cornu/framework/profiler.h"
#include "cornu/framework/random.h"
#include "cornu/framework/threads.h"
#include "cornu/layers/network.h"

namespace cornu::cli {
namespace {

using messages::concat;
using Work = FunctionRef<void()>;

double milliseconds_for(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
      .count();
}

/// Calls `work` for about `seconds`, and at least twice. The first call compiles.
Config time_calls(Work work, std::int64_t batch_size, double seconds) {
  constexpr std::size_t kMostCalls = 100'000;  // Their times count as this process's memory.
  const double first = milliseconds_for(work);
  std::vector<double> times;
  double total = 0;
  do {
    total += times.emplace_back(milliseconds_for(work));
  } while (total < 1e3 * seconds && times.size() < kMostCalls);
  std::ranges::sort(times);
  const auto percentile = [&](std::size_t percent) { return times[times.size() * percent / 100]; };
  const auto samples = static_cast<double>(std::ssize(times) * batch_size);
  return Config::dict({{"batch_size", batch_size},
                       {"calls", times.size()},
                       {"first_ms", first},
                       {"p50_ms", percentile(50)},
                       {"p90_ms", percentile(90)},
                       {"p99_ms", percentile(99)},
                       {"samples_per_second", 1e3 * samples / total}});
}

/// Waits for `results`, since a GPU has only queued its work when a call returns.
void wait_for(const Tree& results) {
  results.for_each([](const Tensor& result) {
    if (!result.device().is_cpu()) result.to(Device());
  });
}

Config for_one_call(const std::vector<ProfileRow>& rows, std::int64_t calls) {
  const double per_call = 1 / static_cast<double>(calls);
  Config list = Config::list();
  for (const ProfileRow& row : rows) {
    list.items().push_back(Config::dict({{"name", row.name},
                                         {"ms", 1e3 * row.seconds * per_call},
                                         {"flops", row.flops * per_call},
                                         {"bytes", row.bytes * per_call},
                                         {"parameters", row.parameters}}));
  }
  return list;
}

/// The most memory that this process has held. `getrusage` would include its parent's.
double peak_megabytes() {
  std::ifstream status("/proc/self/status");
  double kibibytes = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:") status >> kibibytes;
  }
  return kibibytes * 1024 / 1e6;
}

/// Values from 0 to 1, which are valid as pixels, as probabilities and as tokens.
Tensor synthetic(const Shape& shape, DType dtype) {
  return is_floating(dtype) ? random::uniform(shape, 0, 1, dtype)
                            : cast(random::randint(shape, 0, 2), dtype);
}

Batch synthetic_batch(const Model& model, std::int64_t size) {
  const Ref<Network> network = model.layer().as<Network>();
  if (!network || network->inputs().is_none()) {
    throw ValueError("the model does not say what its inputs are. Give samples with --data.");
  }
  return {.x = network->inputs().map([&](const Tensor& input) {
    if (!input.shape().has_rank() || !input.shape().with(0, size).is_known()) {
      throw ValueError("an input has the shape ", input.shape(),
                       ", which leaves a size open. Give samples with --data.");
    }
    return synthetic(input.shape().with(0, size), input.dtype());
  })};
}

Tree synthetic_targets(const Model& model, const Tree& x) {
  const std::string losses = model.get_compile_config().get("loss").to_json();
  const bool are_labels = losses.find("sparse_categorical") != std::string::npos;
  return model.predict_on_batch(x).map([&](const Tensor& output) {
    return are_labels ? synthetic(output.shape().slice(0, -1), DType::int32)
                      : synthetic(output.shape(), output.dtype());
  });
}

/// The first `count` samples, going round if there are fewer.
Tree first_samples(const Tree& samples, std::int64_t count) {
  return samples.map([&](const Tensor& all) {
    if (all.rank() == 0 || all.dim(0) == 0) {
      throw ValueError("--data must hold samples, but an array has the shape ", all.shape(), '.');
    }
    return gather(all, mod(arange(count, DType::int64), all.dim(0)));
  });
}

void print_table(const Config& report) {
  std::printf("%-9s%6s%12s%12s%12s%12s%12s\n", "", "batch", "first ms", "median ms", "90% ms",
              "99% ms", "samples/s");
  for (const Config& row : report["timings"].items()) {
    std::printf("%-9s%6.0f%12.4g%12.4g%12.4g%12.4g%12.0f\n", row["task"].string().c_str(),
                row["batch_size"].real(), row["first_ms"].real(), row["p50_ms"].real(),
                row["p90_ms"].real(), row["p99_ms"].real(), row["samples_per_second"].real());
  }
  std::printf("\nLoading took %.3g ms. Peak memory: %.0f MB. Threads: %.0f.\n",
              report["load_ms"].real(), report["peak_memory_mb"].real(), report["threads"].real());
}

class Bench : public Command {
  Description describe() const override {
    return {"bench", "Times a model's predictions and training steps",
            "  cornu bench model.keras\n"
            "  cornu bench model.keras --data train.npz --batch-size 128 --profile"};
  }

  void declare(Arguments& arguments) override {
    model_.declare(arguments);
    arguments.optional("--data", &data_.path, "Samples as for fit; without them, random ones");
    run_.declare(arguments);
    arguments.optional("--seconds", &seconds_, "How long to time each task");
    arguments.flag("--no-training", &no_training_, "Times predictions only");
    arguments.flag("--profile", &profile_, "Adds where the time goes, for each layer and op");
    arguments.flag("--json", &json_, "Prints the results as JSON");
  }

  void run() override {
    if (!std::isfinite(seconds_) || seconds_ < 0) {
      throw ValueError("--seconds must be 0 or more, but is ", seconds_);
    }
    const DeviceScope device = run_.apply();
    std::optional<Model> model;
    const double loading = milliseconds_for([&] { model = model_.load(!no_training_); });
    const bool trains = model->compiled() && model->optimizer();
    if (trains) restart_optimizer(*model);  // Its state changes no timing, and may not fit.
    Batch batch = batch_for(*model, trains);

    const Tree sample = first_samples(batch.x, 1);
    if (run_.batch() > 1) measure("predict", 1, [&] { wait_for(model->predict_on_batch(sample)); });
    measure("predict", run_.batch(), [&] { wait_for(model->predict_on_batch(batch.x)); });
    if (trains) {
      if (data_.path.empty()) batch.y = synthetic_targets(*model, batch.x);
      measure("train", run_.batch(),
              [&] { model->train_on_batch(batch.x, batch.y, batch.sample_weight); });
    }

    const Config report = Config::dict({{"threads", thread_count()},
                                        {"load_ms", loading},
                                        {"peak_memory_mb", peak_megabytes()},
                                        {"timings", Config::list(timings_)}});
    if (json_) {
      std::puts(report.to_json().c_str());
    } else {
      print_table(report);
      std::fputs(tables_.c_str(), stdout);
    }
  }

  Batch batch_for(Model& model, bool trains) const {
    const std::int64_t size = run_.batch();
    if (data_.path.empty()) return synthetic_batch(model, size);
    const Batch all = data_.read_for(model, trains ? Purpose::fit : Purpose::predict).first(size);
    return {first_samples(all.x, size), first_samples(all.y, size),
            first_samples(all.sample_weight, size)};
  }

  void measure(const char* task, std::int64_t batch_size, Work work) {
    Config& timing = timings_.emplace_back(Config::dict({{"task", task}}));
    timing.update(time_calls(work, batch_size, seconds_));
    if (!profile_) return;
    constexpr std::int64_t kMostCalls = 100;
    const std::int64_t calls = std::min(timing["calls"].integer(), kMostCalls);
    const Profiler profiler;
    for (std::int64_t call = 0; call < calls; ++call) work();
    timing.set("layers", for_one_call(profiler.by_scope(), calls));
    timing.set("ops", for_one_call(profiler.by_op(), calls));
    tables_ +=
        concat('\n', task, ", batch ", batch_size, ", ", calls, " calls:\n", profiler.table());
  }

  ModelArguments model_;
  DataArguments data_;
  RunArguments run_;
  double seconds_ = 1;
  bool no_training_ = false;
  bool profile_ = false;
  bool json_ = false;
  std::vector<Config> timings_;
  std::string tables_;
};

}  // namespace

std::unique_ptr<Command> bench_command() { return std::make_unique<Bench>(); }

}  // namespace cornu::cli
