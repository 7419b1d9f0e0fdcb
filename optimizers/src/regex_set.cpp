#include "regex_set.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <algorithm>
#include <array>
#include <new>

#include "cornu/framework/error.h"

namespace cornu::detail {
namespace {

PCRE2_SPTR units_of(std::string_view text) { return reinterpret_cast<PCRE2_SPTR>(text.data()); }

std::string reason(int error) {
  std::array<PCRE2_UCHAR, 256> text = {};
  pcre2_get_error_message(error, text.data(), text.size());
  return reinterpret_cast<const char*>(text.data());
}

}  // namespace

RegexSet::RegexSet(std::string_view option, const std::vector<std::string>& patterns) {
  for (const std::string& pattern : patterns) {
    // Python reads this as a count from 0, and PCRE2 before 10.43 as plain text.
    if (pattern.find("{,") != std::string::npos) {
      throw ValueError("in `", option, R"(`, write "{0," for the "{," of ")", pattern, '"');
    }
    int error = 0;
    PCRE2_SIZE offset = 0;
    pcre2_code* const code =
        pcre2_compile(units_of(pattern), pattern.size(), PCRE2_MATCH_INVALID_UTF | PCRE2_UCP,
                      &error, &offset, nullptr);
    if (code == nullptr) {
      throw ValueError("expected regular expressions in `", option, "`, but \"", pattern,
                       "\" is none: ", reason(error), " at position ", offset, '.');
    }
    codes_.emplace_back(code, pcre2_code_free);
  }
}

bool RegexSet::matches_any(std::string_view name) const {
  return std::ranges::any_of(codes_, [&](const std::shared_ptr<pcre2_code>& code) {
    const std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)> match(
        pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
    if (!match) throw std::bad_alloc();
    const int found =
        pcre2_match(code.get(), units_of(name), name.size(), 0, 0, match.get(), nullptr);
    if (found >= 0 || found == PCRE2_ERROR_NOMATCH) return found >= 0;
    throw ValueError("cannot search \"", name, "\" for a pattern: ", reason(found),
                     ". Simplify the pattern.");
  });
}

}  // namespace cornu::detail
