#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cornu {

/// Reads a text file as UTF-8. Its `encoding` is any that iconv knows, such as "SHIFT_JIS", and by
/// default is told from the content. Throws `FileError`.
std::string load_text(const std::string& path, const std::string& encoding = "");

/// Atomically writes `text` to a file. Throws `FileError`.
void save_text(const std::string& path, std::string_view text);

/// Throws `FileError` if no file could be saved there: a check to make before a long run.
void check_writable(const std::string& path);

/// What is left of UTF-8 text without its case, padding, repeated spaces and the choices that
/// Unicode leaves (NFKC). Two names that people take for the same have the same result.
std::string fold_text(std::string_view text);

/// The words and the punctuation marks of `fold_text(text)`, in order.
std::vector<std::string> split_words(std::string_view text);

}  // namespace cornu
