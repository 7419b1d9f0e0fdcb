#include "commands/arguments/class_metrics.h"

#include <algorithm>

#include "console.h"
#include "cornu/data/csv.h"
#include "cornu/data/text.h"
#include "cornu/features/encoder.h"
#include "cornu/layers/network.h"
#include "cornu/metrics/confusion.h"

namespace cornu::cli {
namespace {

/// With Keras's 200, the scores of a rare class all fall between a few thresholds.
constexpr int kAucThresholds = 10'000;

/// "TruePositives" and "true_positives" give "truepositives".
std::string bare_name(const std::string& name) {
  std::string bare = fold_text(name);
  std::erase(bare, '_');
  return bare;
}

bool is_count(const std::string& bare) {
  return bare.ends_with("positives") || bare.ends_with("negatives");
}

bool takes_one_hot(const std::string& name) {
  const std::string bare = bare_name(name);
  return bare == "auc" || bare == "precision" || bare == "recall" || bare == "f1score" ||
         is_count(bare);
}

bool has_two_columns(const Model& model) {
  const Ref<Network> network = model.layer().as<Network>();
  const Tree outputs = network ? network->outputs() : Tree();
  return outputs.is_tensor() && outputs.tensor().rank() == 2 && outputs.tensor().dim(1) == 2;
}

/// The position of the class with this `name`, by default the second. Tells the user which it is.
int positive_class(const Model& model, const std::string& name) {
  std::vector<std::string> classes = Encoder(model).classes();
  if (classes.size() != 2) classes = {"0", "1"};
  if (name.empty()) {
    print_note(concat("The metrics take \"", classes[1], "\" as positive. --positive chooses."));
    return 1;
  }
  for (const int position : {0, 1}) {
    if (category_key(classes[position]) == category_key(name)) return position;
  }
  throw ValueError("--positive must be \"", classes[0], "\" or \"", classes[1], "\", but is \"",
                   name, '"');
}

MetricSpec of_one_class(const std::string& name, int positive, bool from_logits) {
  if (!takes_one_hot(name)) return name;
  const std::string bare = bare_name(name);
  if (is_count(bare) || from_logits) {
    throw UnsupportedError("--metrics ", name, " cannot tell the two classes of this model apart. ",
                           from_logits ? "It needs probabilities, but the model gives logits."
                                       : "The page of --report has the confusion matrix.");
  }
  if (bare == "precision") return make<Precision>({.class_id = positive}, {.name = name});
  if (bare == "recall") return make<Recall>({.class_id = positive}, {.name = name});
  if (bare != "auc") return name;
  return make<AUC>({.num_thresholds = kAucThresholds,
                    .label_weights = std::vector{1.0 - positive, 0.0 + positive}},
                   {.name = name});
}

}  // namespace

void set_metrics(const Model& model, const std::vector<std::string>& names,
                 const ThresholdArguments& threshold, CompileOptions& options) {
  const Config loss = options.loss.value() ? to_config(*options.loss.value()) : Config();
  const std::string loss_text = fold_text(loss.to_json());
  const bool is_binary =
      has_two_columns(model) &&
      (loss_text.find("categorical") != std::string::npos || loss == Config("crossentropy"));
  const bool from_logits = loss.get("config").get("from_logits") == Config(true);
  const bool needs_one_hot = std::ranges::any_of(names, takes_one_hot);
  if (!threshold.positive.empty() && !threshold.probability && !(is_binary && needs_one_hot)) {
    throw ValueError(
        "--positive applies only to auc, precision and recall, for a softmax over two classes.");
  }
  const int positive =
      is_binary && needs_one_hot ? positive_class(model, threshold.positive_for(model)) : 1;
  const bool changes_loss = needs_one_hot && loss == Config("sparse_categorical_crossentropy");
  if (changes_loss) options.loss = "categorical_crossentropy";

  std::vector<Metrics> metrics;
  for (std::string name : names) {
    constexpr std::string_view kSparse = "sparse_";
    if (changes_loss && name.starts_with(kSparse)) name.erase(0, kSparse.size());
    metrics.emplace_back(is_binary ? of_one_class(name, positive, from_logits) : MetricSpec(name));
  }
  options.metrics = metrics.size() == 1 ? metrics[0] : Metrics::list(std::move(metrics));
}

}  // namespace cornu::cli
