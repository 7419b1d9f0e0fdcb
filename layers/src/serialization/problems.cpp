#include "serialization/problems.h"

#include <algorithm>
#include <map>
#include <set>
#include <string_view>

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

std::string describe_problems(const std::vector<std::string>& messages) {
  const std::vector<std::vector<Problem>> groups = group_by_cause(messages);
  if (groups.size() == 1) return describe_group(groups[0]);
  std::string text = concat("there are ", groups.size(), " problems:");
  for (const std::vector<Problem>& group : groups) text += "\n  - " + describe_group(group);
  return text;
}

}  // namespace

ProblemList::ProblemList(std::vector<std::string> messages)
    : UnsupportedError(describe_problems(messages)), messages_(std::move(messages)) {}

void Problems::attempt(FunctionRef<void()> action) {
  try {
    action();
  } catch (const ProblemList& inner) {
    messages_.insert(messages_.end(), inner.messages().begin(), inner.messages().end());
  } catch (const Error& error) {
    messages_.emplace_back(error.what());
  }
}

void Problems::report() const {
  if (!messages_.empty()) throw ProblemList(messages_);
}

}  // namespace cornu::detail
