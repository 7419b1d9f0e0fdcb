#pragma once

#include <stdexcept>
#include <string>

namespace cornu::io {

/// A file that cannot be read or written. The modules above turn it into `cornu::FileError`.
class Error : public std::runtime_error {
 public:
  Error(const std::string& file, const std::string& problem)
      : std::runtime_error('"' + file + "\": " + problem) {}
};

/// Runs `work`, and rethrows its `io::Error` as a `PublicError`.
template <class PublicError, class Work>
decltype(auto) rethrow_as(Work&& work) {
  try {
    return work();
  } catch (const Error& error) {
    throw PublicError(error.what());
  }
}

}  // namespace cornu::io
