#include "named/input_columns.h"

#include <algorithm>

#include "cornu/data/text.h"
#include "cornu/layers/internal/string_inputs.h"
#include "messages.h"

namespace cornu::detail {
namespace {

/// Whether `count` cells are one sample of `input`.
bool fills(const Tensor& input, std::size_t count) {
  const Shape sample = keras_shape(input.spec()).slice(1);
  return sample.is_known() ? sample.size() == static_cast<std::int64_t>(count)
                           : sample.rank() == 1 && count > 0;
}

/// The places of all these `names`; none if one is absent. Their case counts only between twins.
std::vector<std::size_t> places_of(const std::vector<std::string>& names,
                                   const std::vector<OfferedColumn>& offered) {
  std::vector<std::size_t> places;
  for (const std::string& name : names) {
    auto found = std::ranges::find(offered, name, &OfferedColumn::name);
    if (found == offered.end()) {
      found = std::ranges::find(offered, fold_text(name),
                                [](const OfferedColumn& column) { return fold_text(column.name); });
    }
    if (found == offered.end()) return {};
    places.push_back(found - offered.begin());
  }
  return places;
}

}  // namespace

std::vector<std::vector<std::size_t>> match_columns(const EncoderState& state,
                                                    const std::vector<OfferedColumn>& offered,
                                                    FunctionRef<void(const std::string&)> note) {
  const std::vector<Tensor> inputs = state.model->network->inputs().flatten();
  const std::vector<std::string> names = state.model->network->input_names();
  std::vector<std::vector<std::size_t>> matches(inputs.size());
  std::vector<std::size_t> unmatched;
  std::vector<bool> is_taken(offered.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Config& fitted = state.stored.get("inputs").get(names[i]);
    matches[i] = places_of(fitted.is_null() ? std::vector{names[i]} : strings_of(fitted), offered);
    if (!fills(inputs[i], matches[i].size())) matches[i].clear();
    if (matches[i].empty()) unmatched.push_back(i);
    for (const std::size_t place : matches[i]) is_taken[place] = true;
  }
  std::vector<std::size_t> left;
  for (std::size_t place = 0; place < offered.size(); ++place) {
    if (!is_taken[place] && !offered[place].is_key) left.push_back(place);
  }

  const auto takes_strings = [&](std::size_t i) { return is_string_spec(inputs[i].spec()); };
  const auto listing = [&](const std::vector<std::size_t>& places) {
    std::vector<std::string> chosen;
    chosen.reserve(places.size());
    for (const std::size_t place : places) chosen.push_back(offered[place].name);
    return chosen.empty() ? "none" : listed(chosen);
  };
  for (const std::size_t i : unmatched) {
    // Digits can be a lone input's strings. Among several inputs, a column could be there by
    // chance.
    const bool takes_all = inputs.size() == 1 && fills(inputs[i], left.size());
    std::ranges::copy_if(left, std::back_inserter(matches[i]), [&](std::size_t place) {
      return takes_all || offered[place].is_text == takes_strings(i);
    });
    if (std::ranges::count(unmatched, takes_strings(i), takes_strings) > 1 ||
        !fills(inputs[i], matches[i].size())) {
      throw ValueError("the model takes ", takes_strings(i) ? "strings" : "numbers", " of shape ",
                       keras_shape(inputs[i].spec()), " as ", quote(names[i]),
                       ". Give a column that name, or leave out others with --ignore. The columns ",
                       "that no input has taken are ", listing(left), '.');
    }
    if (offered.size() > 1)
      note(concat("The input ", quote(names[i]), " takes ", listing(matches[i]), '.'));
  }
  return matches;
}

}  // namespace cornu::detail
