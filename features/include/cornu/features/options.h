#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cornu/data/images.h"

namespace cornu {

/// What a model predicts.
enum class Task : std::uint8_t { classification, regression };

/// Which samples to validate on, and so to learn nothing from.
///
/// They are the latest rows of a table in time order, whole groups if there is a `group`, the last
/// samples of arrays, and otherwise a fixed random choice with each class in proportion.
struct Holdout {
  double share = 0;  ///< Of the samples, from 0 to below 1.
  /// In place of a share: cuts the samples into so many parts. In time order it cuts one more, and
  /// trains only on those before the one that is held out.
  int folds = 0;
  int fold = 0;               ///< Which of those parts to hold out, from 0.
  bool keeps_order = false;   ///< Holds out the last samples, whatever the data.
  bool ignores_time = false;  ///< Takes a random choice even from a table in time order.
};

/// How an `Encoder` reads data. What it has decided once stays so. Messages name each option as the
/// command line does, such as --image-size for `image_size`.
struct EncoderOptions {
  /// The columns or the array to predict. Here and below, one name may be several between commas.
  std::vector<std::string> target = {};
  std::vector<std::string> ignore = {};      ///< Columns to leave out.
  std::vector<std::string> categories = {};  ///< Columns to read as labels, whatever they hold.
  std::vector<std::string> numbers = {};     ///< Columns to read as amounts, even if ids.
  std::vector<std::string> words = {};       ///< Columns to read as free text.
  std::optional<Task> task = {};             ///< For targets that could be classes or amounts.
  std::optional<bool> na_is_label = {};      ///< Whether NA is a class or label like any other.
  /// A column that tells whose each row is, such as a patient's. One's rows are held out together.
  /// With a `window`, each has a series of its own.
  std::string group = {};
  std::int64_t window = 0;  ///< Forecasts the target from so many consecutive rows.
  std::optional<std::int64_t> horizon = {};  ///< How many rows ahead; by default 1.

  std::string image_size = {};                   ///< Such as "64x48", for height and width.
  std::optional<ImageRecipe> image_recipe = {};  ///< In place of the model's own.

  Holdout holdout = {};        ///< For `Encoder::fit`.
  bool stays_on_disk = false;  ///< Reads even small arrays, pictures and texts only when needed.
  /// Chooses samples and features as format version 1 did, to resume a run from its checkpoint.
  bool resumes_version1 = false;
  /// Is told what was done to the data, line by line. By default that goes to `warn`.
  std::function<void(std::string_view note)> on_note = {};
};

}  // namespace cornu
