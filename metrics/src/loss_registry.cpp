#include "cornu/metrics/internal/registry.h"
#include "cornu/metrics/losses.h"
#include "object_registry.h"

namespace cornu {
namespace detail {
namespace {

using LossRegistry = ObjectRegistry<Loss>;

/// Registers a class under its own name and the names of its function: first Keras 3's, which is
/// the one saved, then abbreviations and Keras 2's. The last stay here and not in saving's
/// dialects, because a file's "huber_loss" is often a user's function that `register_loss`
/// supplies.
void add_loss(LossRegistry& all, const std::type_info& type, LossRegistry::Factory factory,
              std::initializer_list<std::string_view> functions) {
  const std::string name = class_name_of(type);
  all.add(name, {factory, &type, name, true});
  for (const std::string_view function : functions) {
    all.add(function, {factory, nullptr, std::string(*functions.begin()), true});
  }
}

template <typename T>
void add_loss(LossRegistry& all, std::initializer_list<std::string_view> functions) {
  add_loss(all, typeid(T), make_configured<T, Loss>, functions);
}

LossRegistry& loss_registry() {
  static LossRegistry all("loss", "keras.losses");
  static std::once_flag filled;
  std::call_once(filled, [] {
    add_loss<MeanSquaredError>(all, {"mean_squared_error", "mse", "MSE"});
    add_loss<MeanAbsoluteError>(all, {"mean_absolute_error", "mae", "MAE"});
    add_loss<MeanAbsolutePercentageError>(all, {"mean_absolute_percentage_error", "mape", "MAPE"});
    add_loss<MeanSquaredLogarithmicError>(all, {"mean_squared_logarithmic_error", "msle", "MSLE"});
    add_loss<Huber>(all, {"huber", "huber_loss"});
    add_loss<LogCosh>(all, {"log_cosh", "logcosh"});
    add_loss<CosineSimilarity>(all, {"cosine_similarity"});
    add_loss<Poisson>(all, {"poisson"});
    add_loss<KLDivergence>(all, {"kl_divergence", "kld", "KLD", "kullback_leibler_divergence"});
    add_loss<BinaryCrossentropy>(all, {"binary_crossentropy", "bce", "BCE"});
    add_loss<BinaryFocalCrossentropy>(all, {"binary_focal_crossentropy"});
    add_loss<CategoricalCrossentropy>(all, {"categorical_crossentropy"});
    add_loss<CategoricalFocalCrossentropy>(all, {"categorical_focal_crossentropy"});
    add_loss<SparseCategoricalCrossentropy>(all, {"sparse_categorical_crossentropy"});
    add_loss<SparseCategoricalFocalCrossentropy>(all, {"sparse_categorical_focal_crossentropy"});
    add_loss<CategoricalGeneralizedCrossEntropy>(all, {});
    add_loss<Hinge>(all, {"hinge"});
    add_loss<SquaredHinge>(all, {"squared_hinge"});
    add_loss<CategoricalHinge>(all, {"categorical_hinge"});
    add_loss<Dice>(all, {"dice"});
    add_loss<Tversky>(all, {"tversky"});
    add_loss<Circle>(all, {"circle"});
    add_loss<CTC>(all, {"ctc"});
  });
  return all;
}

}  // namespace

Identifier::Identifier(const Config& config) {
  if (config.is_string()) {
    name = config.string();
    options.set("name", name);
    return;
  }
  if (!config.get("class_name").is_string()) {
    throw UnsupportedError("expected a name or a serialized Keras object, but got ", config);
  }
  name = config["class_name"].string();
  const Config& inner = config.get("config");
  if (name == "function") {
    if (!inner.is_string()) throw UnsupportedError("a Python function cannot be run: ", config);
    name = inner.string();
    options.set("name", name.substr(name.rfind('>') + 1));
    return;
  }
  if (!inner.is_null()) options = inner;
  if (name == "LossFunctionWrapper" || name == "MeanMetricWrapper") {
    name = Identifier(options.erase("fn")).name;
  } else if (const Config& registered = config.get("registered_name"); registered.is_string()) {
    name = registered.string();
  }
}

std::string form_for(const Shape& y_true, const Shape& y_pred) {
  if (y_pred.rank() < 2 || y_pred[-1] == 1) return "binary";
  const bool has_ids = y_true.has_rank() && (y_true.rank() < y_pred.rank() || y_true[-1] == 1);
  return has_ids ? "sparse_categorical" : "categorical";
}

Config keras_function(std::string_view name) {
  return keras_object("builtins", "function", name).set("registered_name", "function");
}

bool is_name_of(std::string name, std::string_view word, std::string_view abbreviation) {
  for (char& letter : name) letter = letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
  return name == word || name == abbreviation;
}

std::optional<DType> take_dtype(ConfigReader& reader) {
  Config dtype = reader.take("dtype");
  if (dtype.is_dict()) dtype = dtype["config"]["name"];
  if (dtype.is_null()) return std::nullopt;
  // A mixed policy computes in the dtype that it is named after.
  constexpr std::string_view kMixed = "mixed_";
  const std::string& name = dtype.string();
  return dtype_named(name.substr(name.starts_with(kMixed) ? kMixed.size() : 0));
}

Ref<Loss> make_loss(const Identifier& identifier) {
  ConfigReader reader(identifier.options);
  LossOptions common;
  const Config reduction = reader.take<Config>("reduction", common.reduction);
  if (reduction != "auto") common.reduction = reduction.is_null() ? "none" : reduction.string();
  common.name = reader.take<std::optional<std::string>>("name").value_or("");
  common.dtype = take_dtype(reader);
  // Keras 2.13 to 2.15 add the name of the class's own function.
  if (const auto entry = loss_registry().find(identifier.name); entry && entry->is_built_in) {
    reader.ignore({"fn"});
  }
  return loss_registry().make(identifier.name, reader, common);
}

std::optional<std::string> saved_loss_name(std::string_view name) {
  const std::optional<LossRegistry::Entry> entry = loss_registry().find(name);
  return entry ? std::optional(entry->saved_name) : std::nullopt;
}

std::vector<std::string> registered_losses() { return loss_registry().classes(); }

void register_loss_class(std::string_view class_name, const std::type_info& type,
                         std::function<Ref<Loss>(ConfigReader&, const LossOptions&)> factory,
                         Config (*options)(const Loss&)) {
  loss_registry().add(class_name,
                      {std::move(factory), &type, std::string(class_name), false, options});
}

}  // namespace detail

void register_loss(std::string_view name, SampleFunction fn) {
  const auto wrap = [fn = std::move(fn)](ConfigReader&, const LossOptions& common) {
    return make<LossFunctionWrapper>(fn, common);
  };
  detail::loss_registry().add(name, {wrap, nullptr, std::string(name)});
}

void LossSpec::check() const { resolve({}, {}); }

Ref<Loss> LossSpec::resolve(const Shape& y_true, const Shape& y_pred) const {
  if (config_.is_null()) return loss_;
  detail::Identifier identifier(config_);
  if (detail::is_name_of(identifier.name, "crossentropy", "ce")) {
    identifier.name = detail::form_for(y_true, y_pred) + "_crossentropy";
  }
  return detail::make_loss(identifier);
}

Config to_config(const LossSpec& spec) {
  if (spec.loss_) return detail::loss_registry().serialize(*spec.loss_);
  if (!spec.config_.is_string()) return spec.config_;
  const auto entry = detail::loss_registry().find(spec.config_.string());
  if (!entry) return spec.config_;
  if (entry->is_built_in) return entry->saved_name;
  // Keras looks a user's name up only inside a serialized object.
  if (entry->type == nullptr) return detail::keras_function(entry->saved_name);
  return detail::loss_registry().serialize(*spec.resolve({}, {}));
}

void from_config(const Config& config, LossSpec& spec) {
  spec.config_ = config;
  spec.loss_ = nullptr;
}

}  // namespace cornu
