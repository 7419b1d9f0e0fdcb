#include "cornu/framework/internal/causes.h"

#include <algorithm>
#include <map>
#include <set>
#include <string_view>

#include "cornu/framework/support/text.h"

namespace cornu::detail {
namespace {

constexpr std::size_t kLayersNamedPerCause = 3;

/// Ends the label with which a message names a layer: `Dense "head": `.
constexpr std::string_view kLabelEnd = "\": ";

/// A message, taken apart.
struct Problem {
  std::string label;  ///< `Dense "head"`; empty if the message does not start with one.
  std::string cause;  ///< The rest.
  /// The cause with "<name>" for the name of the layer and of any that it wraps, so that it is the
  /// same for layers that differ only in their names.
  std::string pattern;
};

/// The names, in their quotes, from all the labels in `message`.
std::vector<std::string_view> labelled_names(std::string_view message) {
  std::vector<std::string_view> names;
  for (std::size_t end = message.find(kLabelEnd); end != std::string_view::npos;
       end = message.find(kLabelEnd, end + 1)) {
    const std::size_t start = message.substr(0, end).rfind('"');
    if (start != std::string_view::npos) names.push_back(message.substr(start, end + 1 - start));
  }
  return names;
}

Problem parse_problem(const std::string& message) {
  const std::size_t end = message.find(kLabelEnd);
  const bool has_label = end != std::string::npos && message.find(' ') + 1 == message.find('"');
  if (!has_label) return {"", message, message};
  const std::string cause = message.substr(end + kLabelEnd.size());
  constexpr std::string_view kAnyName = "\"<name>\"";
  std::string pattern = cause;
  for (const std::string_view name : labelled_names(message)) {
    for (std::size_t at = pattern.find(name); at != std::string::npos;
         at = pattern.find(name, at + kAnyName.size())) {
      pattern.replace(at, name.size(), kAnyName);
    }
  }
  return {message.substr(0, end + 1), cause, pattern};
}

/// The problems in groups with one cause, in the order of their first appearance.
std::vector<std::vector<Problem>> group_by_cause(const std::vector<std::string>& messages) {
  std::vector<std::vector<Problem>> groups;
  std::map<std::pair<bool, std::string>, std::size_t> group_numbers;
  std::set<std::string_view> seen;
  for (const std::string& message : messages) {
    if (!seen.insert(message).second) continue;  // A shared layer fails at each appearance.
    Problem problem = parse_problem(message);
    const auto [number, is_new] =
        group_numbers.try_emplace({problem.label.empty(), problem.pattern}, groups.size());
    if (is_new) groups.emplace_back();
    groups[number->second].push_back(std::move(problem));
  }
  return groups;
}

std::string describe_group(const std::vector<Problem>& group) {
  const Problem& first = group[0];
  if (first.label.empty()) return first.cause;
  if (group.size() == 1) return concat(first.label, ": ", first.cause);
  const std::size_t named = std::min(group.size(), kLayersNamedPerCause);
  std::string labels = first.label;
  for (std::size_t i = 1; i < named; ++i) labels += ", " + group[i].label;
  if (named < group.size()) labels += concat(" and ", group.size() - named, " more");
  return concat(group.size(), " layers (", labels, "): ", first.pattern);
}

}  // namespace

std::vector<std::string> distinct_causes(const std::vector<std::string>& messages) {
  std::vector<std::string> causes;
  for (const auto& group : group_by_cause(messages)) causes.push_back(describe_group(group));
  return causes;
}

}  // namespace cornu::detail
