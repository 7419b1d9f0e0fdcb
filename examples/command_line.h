#pragma once

#include <cornu/cornu.h>

#include <algorithm>
#include <iostream>
#include <sstream>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

// The examples' flags. A real program would use a library such as CLI11, which is slow to compile.

namespace example {

/// Where Debian's package dataset-fashion-mnist puts its files.
inline const std::string kFashionMnist = "/usr/share/datasets/fashion-mnist";

struct Flag {
  std::string_view name;
  std::variant<int*, double*, std::string*> value;  ///< What it holds beforehand is the default.
  std::string_view help;
};

inline bool read(const std::string& text, std::string* value) {
  *value = text;
  return true;
}

template <typename Number>
bool read(const std::string& text, Number* value) {
  std::istringstream stream(text);
  return stream >> *value && stream.eof();
}

/// Reads each "--name value" into `flags`, then calls `body`. Returns the exit status.
inline int run(int argc, char** argv, const std::vector<Flag>& flags, void (*body)()) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (std::ranges::count(words, "--help") > 0) {
    for (const Flag& flag : flags) {
      std::cout << "  " << flag.name << ' ';
      std::visit([](const auto* value) { std::cout << *value; }, flag.value);
      std::cout << "\n      " << flag.help << '\n';
    }
    return 0;
  }
  for (std::size_t i = 0; i < words.size(); i += 2) {
    const auto flag = std::ranges::find(flags, words[i], &Flag::name);
    if (flag == flags.end())
      throw cornu::ValueError("there is no flag ", words[i], ". Try --help.");
    const auto read_next = [&](auto* value) { return read(words[i + 1], value); };
    if (i + 1 == words.size() || !std::visit(read_next, flag->value)) {
      throw cornu::ValueError(words[i], " needs a value like its default. Try --help.");
    }
  }
  body();
  return 0;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}

}  // namespace example
