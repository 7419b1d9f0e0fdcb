#include "callbacks/paths.h"

#include <filesystem>

#include "cornu/framework/error.h"
#include "cornu/io/atomic_file.h"
#include "cornu/io/error.h"

namespace cornu::detail {

void prepare_to_write(const std::string& path) {
  std::error_code ignored;  // The check says what is wrong.
  std::filesystem::create_directories(std::filesystem::path(path).parent_path(), ignored);
  io::rethrow_as<FileError>([&] { io::check_writable(path); });
}

std::optional<std::int64_t> file_size(const std::string& path) {
  std::error_code error;
  const auto size = static_cast<std::int64_t>(std::filesystem::file_size(path, error));
  return error ? std::nullopt : std::optional(size);
}

}  // namespace cornu::detail
