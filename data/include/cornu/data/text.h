#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cornu {

/// Reads a text file as UTF-8. It may be in UTF-8, UTF-16 or Windows-1252, with or without a byte
/// order mark. Throws `FileError`.
std::string load_text(const std::string& path);

/// Atomically writes `text` to a file. Throws `FileError`.
void save_text(const std::string& path, std::string_view text);

/// What is left of UTF-8 text without its case, padding, repeated spaces and the choices that
/// Unicode leaves (NFKC). Two names that people take for the same have the same result.
std::string fold_text(std::string_view text);

/// The words and the punctuation marks of `fold_text(text)`, in order.
std::vector<std::string> split_words(std::string_view text);

}  // namespace cornu
