#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cornu/io/zip.h"

namespace cornu::detail {

/// The `.npy` files inside an `.npz` archive.
class NpzArchive {
 public:
  static constexpr std::string_view kMemberEnding = ".npy";

  explicit NpzArchive(const std::string& path);

  /// The names of the arrays, in the archive's order.
  const std::vector<std::string>& names() const { return names_; }
  io::Bytes npy_file(const std::string& name) const;

 private:
  io::ZipReader archive_;
  std::vector<std::string> names_;
};

}  // namespace cornu::detail
