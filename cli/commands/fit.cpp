#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <filesystem>
#include <random>

#include "commands/arguments/compile_arguments.h"
#include "commands/arguments/distribution.h"
#include "commands/arguments/shared_arguments.h"
#include "commands/commands.h"
#include "commands/training/architectures.h"
#include "commands/training/divergence.h"
#include "commands/training/interruption.h"
#include "commands/training/run_folder.h"
#include "console.h"
#include "cornu/data/text.h"
#include "cornu/framework/random.h"
#include "cornu/models/callbacks.h"
#include "report/report.h"

namespace cornu::cli {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;
using Callbacks = std::vector<Ref<Callback>>;

/// "a.weights.h5" with "x" gives "a.x.weights.h5".
std::string with_infix(const std::string& path, std::string_view infix) {
  const std::size_t ending = path.rfind(path.ends_with(".weights.h5") ? ".weights.h5" : ".");
  return concat(path.substr(0, ending), '.', infix, path.substr(ending));
}

Model copy_of(const Model& untrained) {
  Model copy(untrained.layer()->clone());
  copy.set_metadata(untrained.metadata());
  copy.compile_from_config(untrained.get_compile_config());
  return copy;
}

class Fit : public Command {
  Description describe() const override {
    return {
        "fit", "Trains a model file, or a built-in architecture that `cornu examples` lists",
        "  cornu fit mlp --data wine.csv --target variety --out wine.keras\n"
        "  cornu fit convnet --data photos/ --validation-split 0.2 --report run.html\n"
        "  cornu fit resnet --data photos/ --checkpoint-dir run1 --out photos.keras\n"
        "  cornu fit model.keras --data train.npz --epochs 5 --freeze 'conv*' --out tuned.keras"};
  }

  void declare(Arguments& arguments) override {
    model_.declare(arguments);
    arguments.section("Data");
    data_.declare(arguments, Purpose::fit);
    arguments.optional("--validation-split", &data_.validation_split,
                       "The share of the samples to validate on instead of training");
    arguments.optional("--validation-data", &validation_path_, "Other samples to validate on");
    arguments.flag("--no-shuffle", &data_.keeps_order, "Keeps the samples in their order");

    arguments.section("Training");
    arguments.optional("--epochs", &epochs_, "Passes over the data; by default 1 for a model file");
    arguments.optional("--early-stopping", &patience_,
                       "Stops after so many epochs without a gain, and keeps the best");
    arguments.optional("--monitor", &monitor_, "What must gain; by default val_loss");
    compile_.declare_scoring(arguments);
    compile_.declare_training(arguments);

    arguments.section("Results");
    arguments.optional("--out", &out_, "Where to save the model: .keras, .h5 or .weights.h5");
    declare_save_options(arguments, save_options_);
    arguments.optional("--checkpoint-dir", &checkpoint_dir_,
                       "A folder from which the same command resumes");
    arguments.optional("--checkpoint-seconds", &checkpoint_seconds_,
                       "The time between checkpoints within an epoch");
    arguments.optional("--report", &report_, "An .html page with the curves and the mistakes");
    arguments.optional("--tensorboard", &tensorboard_, "A folder for TensorBoard's event files");
    arguments.flag("--json", &json_, "Prints the loss and metrics of every epoch as JSON");
    arguments.flag("--quiet", &quiet_, "Shows no progress, only what was done to the data");

    arguments.section("Computing");
    run_.declare(arguments);
    distribution_.declare(arguments);
  }

  void run() override {
    data_.is_divided = distribution_.is_on();
    if (!distribution_.is_chief()) quiet_ = data_.quiet = true;
    check_arguments();
    // Every run gets a seed, since explaining a NaN repeats it. With a checkpoint the seed is
    // fixed, so that a process which died before its first backup is repeated exactly.
    if (!run_.seed) run_.seed = checkpoint_dir_.empty() ? std::random_device()() : 0;
    run_.seed = distribution_.broadcast_from_chief(*run_.seed);
    const DeviceScope device = run_.apply();
    std::optional<RunFolder> folder;
    if (!checkpoint_dir_.empty() && distribution_.is_chief()) folder.emplace(checkpoint_dir_);
    data_.resumes_version1 = compile_.resumes_version1 =
        distribution_.broadcast_from_chief(folder ? folder->version() : 0) == 1;
    architecture_ = find_architecture(model_.path);

    Model model = prepare();
    if (folder) claim(*folder, model);
    const History history = train_or_explain(model);
    if (!distribution_.is_chief()) return;
    if (history.cancelled) save_and_end(model);
    if (!out_.empty()) save(model, out_);
    print_results(history);
    if (!report_.empty()) write_report(model, history);
  }

  void check_arguments() const {
    const bool validates = data_.validation_split != 0 || !validation_path_.empty();
    if (data_.validation_split != 0 && !validation_path_.empty()) {
      throw ValueError("give either --validation-split or --validation-data, not both.");
    }
    if (!(data_.validation_split >= 0 && data_.validation_split < 1)) {
      throw ValueError("--validation-split must be from 0 to below 1, but is ",
                       data_.validation_split);
    }
    if (epochs_ && *epochs_ < 0) throw ValueError("--epochs must be 0 or more, but is ", *epochs_);
    if (patience_ && *patience_ < 1) {
      throw ValueError("--early-stopping must be at least 1, but is ", *patience_);
    }
    if (!(checkpoint_seconds_ >= 0)) throw ValueError("--checkpoint-seconds must be 0 or more.");
    if (!monitor_.empty() && !patience_) throw ValueError("--monitor needs --early-stopping.");
    if (patience_ && monitored().starts_with("val_") && !validates) {
      throw ValueError("--early-stopping watches ", monitored(),
                       ", so it needs --validation-split or --validation-data.");
    }
    if (!report_.empty() && !report_.ends_with(".html")) {
      throw ValueError("--report must end in .html, but is \"", report_, '"');
    }
    if (is_same_file(out_, data_.path) || is_same_file(out_, validation_path_)) {
      throw ValueError("--out \"", out_, "\" would replace the data.");
    }
    for (const std::string& path : {out_, report_}) {
      if (!path.empty() && distribution_.is_chief()) check_writable(path);
    }
  }

  std::string monitored() const { return monitor_.empty() ? "val_loss" : monitor_; }

  /// Reads the samples, settles the defaults, and gives the model to train.
  Model prepare() {
    if (architecture_ != nullptr) {
      DescribedSamples read = data_.read_and_describe();
      take(std::move(read.samples));
      prototype_ = architecture_->make_model(read.description, training_->count());
      if (!epochs_) epochs_ = architecture_->epochs_for(training_->count());
      if (!run_.batch_size) run_.batch_size = architecture_->batch_size_for(training_->count());
    }
    Model model = starting_model();
    if (!out_.empty() && distribution_.is_chief()) model.check_save(out_, save_options_);
    require_loss(model);
    // Another loss or metric may want the classes in another form.
    if (architecture_ == nullptr || !compile_.loss.empty() || !compile_.metrics.empty()) {
      DataArguments again = data_;
      again.quiet |= architecture_ != nullptr;
      take(again.read_for(model, Purpose::fit));
    }
    if (!validation_path_.empty()) {
      DataArguments other = data_;
      other.path = validation_path_;
      validation_ = other.read_for(model, Purpose::evaluate);
    }
    if (architecture_ != nullptr) {
      note(architecture_->name, " has ", model.layer()->count_params(), " weights, and trains on ",
           training_->count(), " samples in batches of ", run_.batch(), '.');
      if (out_.empty()) note("Without --out, the model will not be saved.");
    }
    return model;
  }

  void take(Samples samples) {
    if (data_.validation_split == 0) {
      training_ = std::move(samples);
    } else {
      std::tie(training_, validation_) = samples.split(data_.validation_split);
    }
  }

  /// The model before the first step: the same each time.
  Model starting_model() const {
    set_random_seed(run_.seed);
    Model model = prototype_ ? copy_of(*prototype_) : model_.load(/*compile=*/true);
    if (architecture_ != nullptr && !model_.weights.empty()) model_.load_weights_into(model);
    compile_.apply(model);
    return model;
  }

  /// Ties the checkpoint folder to this run's settings. Throws if it holds another run's backup.
  void claim(const RunFolder& folder, const Model& model) const {
    const auto checksum_of = [&](const std::optional<Samples>& samples) {
      return samples ? Config(checksum(samples->batches(run_.batch()))) : Config();
    };
    // A finished run may have replaced the file that it began from.
    const bool in_place = is_same_file(out_, model_.path) || is_same_file(out_, model_.weights);
    const bool has_own_start = !in_place && (architecture_ == nullptr || !model_.weights.empty());
    folder.claim(
        Config::dict(
            {{"MODEL", fs::path(model_.path).filename().string()},
             {"--seed", to_config(run_.seed)},
             {"--batch-size", run_.batch()},
             {"--epochs", epochs_.value_or(1)},
             {"--validation-split", data_.validation_split},
             {"--no-shuffle", data_.keeps_order},
             {"--early-stopping", to_config(patience_)},
             {"--monitor", monitor_},
             {"--loss", compile_.loss},
             {"--metrics", compile_.metrics},
             {"--positive", compile_.positive.empty() ? Config() : Config(compile_.positive)},
             {"--optimizer", compile_.optimizer},
             {"--learning-rate", to_config(compile_.learning_rate)},
             {"--freeze", compile_.freeze},
             {"--unfreeze", compile_.unfreeze},
             {"the checksum of the data", checksum_of(training_)},
             {"the checksum of the validation data", checksum_of(validation_)},
             {"the checksum of the first weights",
              has_own_start ? Config(checksum(model.layer()->get_weights())) : Config()}}),
        /*is_extensible=*/architecture_ == nullptr);
    if (folder.has_backup()) note("Resuming the run in \"", checkpoint_dir_, "\".");
  }

  History train(Model& model, Callbacks callbacks, bool shows_progress) {
    callbacks.push_back(make<FiniteGuard>());
    if (architecture_ != nullptr) {
      callbacks.push_back(make_one_cycle(model.optimizer()->learning_rate().item()));
    }
    if (patience_) {
      stopping_ = make<EarlyStopping>({.monitor = monitored(),
                                       .patience = *patience_,
                                       .verbose = shows_progress ? 1 : 0,
                                       .restore_best_weights = true});
      callbacks.push_back(stopping_);
    }
    if (!checkpoint_dir_.empty()) {
      // The backup outlasts the run, since the process may yet die while it saves the model.
      callbacks.push_back(make<BackupAndRestore>({.backup_dir = checkpoint_dir_,
                                                  .delete_checkpoint = false,
                                                  .save_seconds = checkpoint_seconds_}));
    }
    const auto data_parallel = distribution_.apply();
    return model.fit(
        training_->batches(run_.batch(), !data_.keeps_order),
        {.epochs = epochs_.value_or(1),
         .verbose = shows_progress ? 1 : 0,
         .callbacks = std::move(callbacks),
         .validation_data = validation_ ? validation_->batches(run_.batch()) : ValidationData(),
         .cancel = &catch_interruptions()});
  }

  History train_or_explain(Model& model) {
    Callbacks loggers;
    if (!tensorboard_.empty()) loggers.push_back(make<TensorBoard>({.log_dir = tensorboard_}));
    const Clock::time_point start = Clock::now();
    try {
      return train(model, loggers, !quiet_);
    } catch (Divergence& divergence) {
      constexpr std::chrono::minutes kLongestRepetition(10);
      explain(divergence, !checkpoint_dir_.empty() || Clock::now() - start < kLongestRepetition);
      if (!out_.empty()) divergence.add_note(concat('"', out_, "\" was not written."));
      throw;
    }
  }

  /// Adds to `divergence` where it began. Unless a sample is to blame, this repeats the run from
  /// its start or its checkpoint, since the failed step has ruined the weights.
  void explain(Divergence& divergence, bool may_repeat) {
    Model model = starting_model();
    const SampleCheck samples = check_samples(model, *training_);
    std::optional<std::string> finding = samples.finding;
    if (!finding && validation_) finding = check_samples(model, *validation_).finding;
    if (finding) return divergence.add_note(*finding);

    if (may_repeat && !distribution_.is_on()) {
      note("The numbers are no longer finite. Repeating the steps to find where that began.");
      const auto tracer = make<DivergenceTracer>(divergence);
      try {
        Model again = starting_model();
        train(again, {tracer}, /*shows_progress=*/false);
      } catch (const Divergence&) {
        finding = tracer->finding(samples.has_missing_inputs);
      }
    }
    if (finding) divergence.add_note(*finding);
    divergence.add_note("Try a lower --learning-rate, or look for huge numbers in the data.");
  }

  /// Saves the model. If that fails and there is no checkpoint, tries the temporary folder, whose
  /// disk may still have room.
  void save(const Model& model, const std::string& path) const {
    try {
      model.save(path, save_options_);
      note("Saved \"", path, "\".");
    } catch (FileError& error) {
      if (!checkpoint_dir_.empty()) {
        error.add_note("Run the same command again to save the model from its checkpoint.");
        throw;
      }
      try {
        const std::string name = with_infix(fs::path(path).filename(), concat(::getpid()));
        const std::string spare = fs::temp_directory_path() / name;
        model.save(spare, save_options_);
        error.add_note(concat("The model was saved as \"", spare, "\" instead."));
      } catch (const std::exception&) {
        error.add_note("With --checkpoint-dir, a run survives this.");
      }
      throw;
    }
  }

  /// Saves an interrupted run and ends the program. The half-trained model never replaces an
  /// existing file.
  [[noreturn]] void save_and_end(const Model& model) const {
    print_note(checkpoint_dir_.empty() ? "Interrupted."
                                       : "Interrupted. Run the same command again to resume.");
    if (!out_.empty() && model.layer()->built()) {
      save(model, fs::exists(out_) ? with_infix(out_, "interrupted") : out_);
    }
    end_as_interrupted();
  }

  /// The epoch whose weights the model has.
  std::int64_t kept_epoch(const History& history) const {
    const std::int64_t last = std::ssize(history.logs) - 1;
    return stopping_ ? stopping_->best_epoch().value_or(last) : last;
  }

  void print_results(const History& history) const {
    if (json_) {
      std::puts(to_config(history).to_json().c_str());
    } else if (!history.logs.empty()) {
      std::puts(to_string(history.logs[kept_epoch(history)]).c_str());
    }
    std::fflush(stdout);
  }

  void write_report(const Model& model, const History& history) const {
    save_text(report_, report_page({.title = concat(model_.path, " on ", data_.path),
                                    .model = model,
                                    .history = history,
                                    .kept_epoch = kept_epoch(history),
                                    .training = *training_,
                                    .validation = validation_,
                                    .batch_size = run_.batch()}));
    note("Wrote \"", report_, "\".");
  }

  template <typename... Parts>
  void note(const Parts&... parts) const {
    if (!quiet_) print_note(concat(parts...));
  }

  ModelArguments model_;
  DataArguments data_;
  CompileArguments compile_;
  RunArguments run_;
  Distribution distribution_;
  std::string validation_path_;
  std::optional<std::int64_t> epochs_;
  std::optional<std::int64_t> patience_;
  std::string monitor_;
  std::string out_;
  SaveOptions save_options_;
  std::string checkpoint_dir_;
  double checkpoint_seconds_ = 60;
  std::string report_;
  std::string tensorboard_;
  bool json_ = false;
  bool quiet_ = false;

  const Architecture* architecture_ = nullptr;
  std::optional<Model> prototype_;  // Cloned for each start, which keeps the names of its layers.
  std::optional<Samples> training_;
  std::optional<Samples> validation_;
  Ref<EarlyStopping> stopping_;
};

}  // namespace

std::unique_ptr<Command> fit_command() { return std::make_unique<Fit>(); }

}  // namespace cornu::cli
