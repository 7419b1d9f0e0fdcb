#include "keras/dialects/dialects.h"
#include "keras/dialects/editing.h"

// No option of Keras 1 means something else in a later Keras, so these rules need no version.

namespace cornu::detail::saving {
namespace {

struct Renaming {
  std::string_view classes;
  std::string_view options;  // Each as "old>new", or as "old>" to drop it.
};

constexpr std::string_view kWithKernel =
    "Dense Conv1D Conv2D Conv3D Conv2DTranspose SimpleRNN LSTM GRU";
constexpr std::string_view kPooling =
    "MaxPooling1D MaxPooling2D MaxPooling3D AveragePooling1D AveragePooling2D AveragePooling3D";

constexpr Renaming kRenamings[] = {
    {kWithKernel,
     "init>kernel_initializer bias>use_bias W_regularizer>kernel_regularizer "
     "b_regularizer>bias_regularizer W_constraint>kernel_constraint b_constraint>bias_constraint "
     "output_dim>units input_dim> input_length>"},
    {"Conv1D Conv2D Conv3D Conv2DTranspose",
     "nb_filter>filters filter_length>kernel_size subsample>strides subsample_length>strides "
     "border_mode>padding atrous_rate>dilation_rate"},
    {kPooling, "pool_length>pool_size stride>strides border_mode>padding"},
    {"SimpleRNN LSTM GRU",
     "inner_init>recurrent_initializer inner_activation>recurrent_activation "
     "U_regularizer>recurrent_regularizer dropout_W>dropout dropout_U>recurrent_dropout "
     "consume_less> forget_bias_init>"},
    {"Embedding",
     "init>embeddings_initializer W_regularizer>embeddings_regularizer "
     "W_constraint>embeddings_constraint"},
    {"Dropout SpatialDropout1D SpatialDropout2D SpatialDropout3D GaussianDropout", "p>rate"},
    {"GaussianNoise", "sigma>stddev"},
    {"PReLU", "init>alpha_initializer"},
    {"UpSampling1D", "length>size"},
};

constexpr std::string_view kClasses =
    "Convolution1D>Conv1D Convolution2D>Conv2D Convolution3D>Conv3D AtrousConvolution1D>Conv1D "
    "AtrousConvolution2D>Conv2D TimeDistributedDense>Dense";
constexpr std::string_view kMergeModes =
    "sum>Add mul>Multiply ave>Average max>Maximum concat>Concatenate dot>Dot";
constexpr std::string_view kInitializers =
    "uniform>random_uniform normal>random_normal zero>zeros one>ones";

void for_each_pair(std::string_view pairs,
                   FunctionRef<void(std::string_view, std::string_view)> visit) {
  for_each_word(pairs, [&](std::string_view pair) {
    const std::size_t arrow = pair.find('>');
    visit(pair.substr(0, arrow), pair.substr(arrow + 1));
  });
}

// Replaces `value` if it is one of the old names in `pairs`, and says whether it was.
bool translate(Config& value, std::string_view pairs) {
  if (!value.is_string()) return false;
  const std::string old = value.string();
  for_each_pair(pairs, [&](std::string_view from, std::string_view to) {
    if (from == old) value = to;
  });
  return value.string() != old;
}

// The sizes of a kernel had a key each.
void gather_kernel_size(Config& config) {
  Config sizes = Config::list();
  for (const char* key : {"nb_row", "nb_col", "kernel_dim1", "kernel_dim2", "kernel_dim3"}) {
    if (config.contains(key)) sizes.items().push_back(config.erase(key));
  }
  if (!sizes.items().empty()) config.set("kernel_size", sizes);
}

// Keras 1 saved a regularizer or constraint as one dictionary of its options, with its class under
// "name".
void upgrade_penalty(Config& value) {
  if (!value.contains("name") || value.contains("class_name")) return;
  const std::string name = value.erase("name").string();
  rename(value, "m", "max_value");
  value = object_config(name.ends_with("Regularizer") ? "L1L2" : name, value);
}

void upgrade_merge(Config& layer) {
  Config& config = entry(layer, "config");
  Config successor = config.get("mode");
  if (config.contains("layers") || !translate(successor, kMergeModes)) return;
  if (successor == Config("Concatenate")) rename(config, "concat_axis", "axis");
  if (successor == Config("Dot")) rename(config, "dot_axes", "axes");
  for_each_word(
      "mode mode_type concat_axis dot_axes output_shape output_shape_type output_mask_type "
      "arguments",
      [&](std::string_view key) { config.erase(key); });
  layer.set("class_name", successor);
}

}  // namespace

void upgrade_keras1_layer(Config& layer, ModelFile& file) {
  translate(entry(layer, "class_name"), kClasses);
  const std::string name = class_of(layer);
  if (name == "Merge") return upgrade_merge(layer);

  Config& config = entry(layer, "config");
  for (const auto& [classes, options] : kRenamings) {
    if (!is_among(name, classes)) continue;
    for_each_pair(options, [&](std::string_view from, std::string_view to) {
      if (to.empty())
        config.erase(from);
      else
        rename(config, from, to);
    });
  }
  if (name.starts_with("Conv")) gather_kernel_size(config);
  if (name == "BatchNormalization") erase_if_equal(config, "mode", 0);
  if (name == "Embedding") erase_if_equal(config, "dropout", 0);
  for (const auto& [key, value] : config.entries()) {
    if (key.ends_with("_initializer")) translate(entry(config, key), kInitializers);
    if (key.ends_with("_regularizer") || key.ends_with("_constraint")) {
      upgrade_penalty(entry(config, key));
    }
  }

  if (config.erase("dim_ordering") == Config("th")) {
    file.problems.push_back(
        describe_layer(layer) +
        ": has Theano's layout (dim_ordering \"th\"), in which convolutions flip their kernels");
  }
}

}  // namespace cornu::detail::saving
