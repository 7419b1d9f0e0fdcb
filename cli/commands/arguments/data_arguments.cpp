#include "commands/arguments/data_arguments.h"

#include <cstdio>
#include <initializer_list>
#include <utility>
#include <vector>

#include "console.h"

namespace cornu::cli {
namespace {

/// What the `word` after a flag stands for; nothing if the flag was not given.
template <typename T>
std::optional<T> choice_of(const char* flag, const std::string& word,
                           std::initializer_list<std::pair<const char*, T>> choices) {
  if (word.empty()) return std::nullopt;
  std::string known;
  for (std::size_t count = 0; const auto& [name, value] : choices) {
    if (word == name) return value;
    known += concat(++count == 1 ? "" : count == choices.size() ? " or " : ", ", name);
  }
  throw ValueError(flag, " must be ", known, ", but is \"", word, '"');
}

std::vector<std::string> as_list(const std::string& names) {
  return names.empty() ? std::vector<std::string>() : std::vector{names};
}

}  // namespace

void DataArguments::declare(Arguments& arguments, Purpose purpose) {
  arguments.required("--data", &path,
                     "A CSV, TSV, .xlsx, .npy, .npz or HDF5 file, or a folder of pictures, texts, "
                     "sounds or IDX files");
  if (purpose != Purpose::predict) {
    arguments.optional("--target", &target,
                       "The column, array or .npy file with the values to predict");
  }
  arguments.optional("--ignore", &ignore, "Columns to leave out, between commas");
  if (purpose == Purpose::fit) {
    arguments.optional("--categories", &categories,
                       "Columns to read as labels, whatever they hold");
    arguments.optional("--numbers", &numbers,
                       "Columns to read as amounts though they look like ids");
    arguments.optional("--words", &words, "Columns to read as free text");
    arguments.optional("--na", &na, "label or missing: what NA is among classes and labels");
    arguments.optional("--task", &task,
                       "classification or regression, for targets that could be either");
    arguments.optional("--group", &encoding.group,
                       "A column, such as the patient, whose rows are held out together");
    arguments.optional("--window", &encoding.window, "Forecasts the target from so many rows");
    arguments.optional("--horizon", &encoding.horizon, "How many rows ahead; by default 1");
    arguments.optional("--image-size", &encoding.image_size, "HEIGHTxWIDTH to resize pictures to");
  }
  arguments.optional("--image-recipe", &image_recipe,
                     "keras (bilinear), load_img (nearest neighbour) or viewer (antialiased)");
  arguments.optional("--decimal", &decimal, "point or comma, for a table that could have either");
  arguments.optional("--header", &header, "yes or no: whether a table's first row holds names");
  arguments.optional("--delimiter", &delimiter, "comma, semicolon, tab, bar or space");
  arguments.optional("--date-format", &csv.date_format,
                     "Such as %d/%m/%y, if a table leaves it open");
  arguments.optional("--encoding", &csv.encoding, "Of a table or texts, such as SHIFT_JIS");
  arguments.optional("--sheet", &csv.sheet, "Of a workbook; by default its first");
}

DataSource DataArguments::source(const std::string& other_path) const {
  CsvOptions dialect = csv;
  dialect.decimal = choice_of<char>("--decimal", decimal, {{"point", '.'}, {"comma", ','}});
  dialect.header = choice_of<bool>("--header", header, {{"yes", true}, {"no", false}});
  dialect.delimiter = choice_of<char>(
      "--delimiter", delimiter,
      {{"comma", ','}, {"semicolon", ';'}, {"tab", '\t'}, {"bar", '|'}, {"space", ' '}});
  return {other_path.empty() ? path : other_path, dialect};
}

EncoderOptions DataArguments::options() const {
  EncoderOptions all = encoding;
  all.target = as_list(target);
  all.ignore = as_list(ignore);
  all.categories = as_list(categories);
  all.numbers = as_list(numbers);
  all.words = as_list(words);
  all.task = choice_of<Task>(
      "--task", task, {{"classification", Task::classification}, {"regression", Task::regression}});
  all.na_is_label = choice_of<bool>("--na", na, {{"label", true}, {"missing", false}});
  all.image_recipe = choice_of<ImageRecipe>("--image-recipe", image_recipe,
                                            {{"keras", ImageRecipe::keras},
                                             {"load_img", ImageRecipe::load_img},
                                             {"viewer", ImageRecipe::viewer}});
  all.on_note = [is_quiet = quiet](std::string_view note) {
    if (!is_quiet) std::fputs(concat(note, '\n').c_str(), stderr);
  };
  return all;
}

Samples DataArguments::read_for(const Model& model, Purpose purpose) const {
  Encoder encoder(model);
  if (purpose == Purpose::fit) return encoder.fit(source(), options()).training;
  return purpose == Purpose::evaluate ? encoder.read(source(), options())
                                      : encoder.read_inputs(source(), options());
}

}  // namespace cornu::cli
