#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

struct pcre2_real_code_8;

namespace cornu::detail {

/// The regular expressions of an option that picks variables by name, as Python's `re` reads them.
class RegexSet {
 public:
  RegexSet() = default;
  /// Throws `ValueError`, which names `option`, for one that is not valid.
  RegexSet(std::string_view option, const std::vector<std::string>& patterns);

  /// Whether one of them is found anywhere in `name`.
  bool matches_any(std::string_view name) const;

 private:
  std::vector<std::shared_ptr<pcre2_real_code_8>> codes_;
};

}  // namespace cornu::detail
