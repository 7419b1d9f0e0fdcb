// cornu's half of the comparison with Keras. It runs in a case's folder, which trial.py describes.
//
//     keras_driver SOURCE RECORD.npz
//
// SOURCE is a model's file, or the name of a model in models.cpp.

#include <cornu/cornu.h>

#include <filesystem>
#include <fstream>
#include <iostream>

#include "models.h"

using namespace cornu;

struct OfPredictionsOptions {
  MetricSpec metric = {};
};
CORNU_FIELDS(OfPredictionsOptions, metric)

namespace {

constexpr std::int64_t kBatchSize = 4;

/// The C++ form of the class in training_cases.py.
class OfPredictions : public Metric {
 public:
  using Options = OfPredictionsOptions;

  OfPredictions(Options options, const MetricOptions& common)
      : Metric(common), options_(std::move(options)), metric_(options_.metric.resolve({}, {})) {}

  const Options& options() const { return options_; }
  Tensor result() const override { return metric_->result(); }
  void reset_state() override { metric_->reset_state(); }

 private:
  void call(const Tensor& /*y_true*/, const Tensor& y_pred, const Tensor& weight) override {
    if (const Ref<Mean> mean = metric_.as<Mean>()) return mean->update_state(y_pred, weight);
    metric_.as<Sum>()->update_state(y_pred, weight);
  }

  Options options_;
  Ref<Metric> metric_;
};

/// The arrays "x 0", "x 1" and so on: nothing, a tensor or a list.
Tree numbered(const Tree& arrays, const std::string& prefix) {
  std::vector<Tree> items;
  const auto next = [&] { return prefix + ' ' + std::to_string(items.size()); };
  while (arrays.contains(next())) items.push_back(arrays[next()]);
  if (items.size() > 1) return items;
  return items.empty() ? Tree() : items[0];
}

Logs train(Model& model, const Batch& data) {
  const FitOptions options = {
      .batch_size = kBatchSize, .shuffle = false, .sample_weight = data.sample_weight};
  return model.fit(data.x, data.y, options).logs.at(0);
}

/// The record that observations.py makes of a model in Keras.
Tree observe(Model& model, const Batch& data) {
  std::vector<std::pair<std::string, Tree>> seen;
  const auto note_tensors = [&](const std::string& kind, const std::vector<Tensor>& tensors) {
    for (std::size_t i = 0; i < tensors.size(); ++i) {
      seen.emplace_back(kind + ' ' + std::to_string(i), tensors[i]);
    }
  };
  const auto note_logs = [&](const std::string& kind, const Logs& logs) {
    for (const auto& [name, value] : logs) seen.emplace_back(kind + ' ' + name, value);
  };

  for (const Ref<Layer>& layer : model.layer()->layers()) {
    if (const Ref<RNN> rnn = layer.as<RNN>(); rnn && rnn->options().stateful) rnn->reset_state();
  }
  note_tensors("weight", model.layer()->get_weights());
  note_tensors("output", model.predict(data.x, {.batch_size = kBatchSize}).flatten());
  note_logs("evaluate",
            model.evaluate(data.x, data.y,
                           {.batch_size = kBatchSize, .sample_weight = data.sample_weight}));
  note_logs("fit", train(model, data));
  note_tensors("trained", model.layer()->get_weights());
  return Tree::dict(seen);
}

/// A refusal or a warning matters only to the Keras that wants this file, and is left for it.
void save(const Model& model, const std::string& path, int keras_version) {
  for (const char* ending : {"", ".refused", ".warned"}) std::filesystem::remove(path + ending);
  set_warning_handler([&](std::string_view text) { std::ofstream(path + ".warned") << text; });
  try {
    model.save(path, {.keras_version = keras_version});
  } catch (const UnsupportedError& error) {
    std::ofstream(path + ".refused") << error.what();
  }
  set_warning_handler({});
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) throw UsageError("usage: keras_driver SOURCE RECORD.npz");
  const std::string source = argv[1];
  set_random_seed(1);
  register_lambda("twice", [](const Tree& x) { return 2 * x.tensor(); });
  register_metric<OfPredictions>("tests>OfPredictions");

  const Tree arrays = load_npz("data.npz");
  const Batch data = {numbered(arrays, "x"), numbered(arrays, "y"),
                      numbered(arrays, "sample_weight")};
  const bool is_file = std::filesystem::path(source).has_extension();
  Model model = is_file ? load_model(source) : testing::make_model(source);
  if (!is_file) train(model, data);  // So that it is built, as a file's model is.
  save_npz(argv[2], observe(model, data));

  save(model, "cornu.keras", 3);
  save(model, "cornu.h5", 3);
  save(model, "cornu.keras2.h5", 2);
  save_npz("cornu.npz", observe(model, data));
} catch (const Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
