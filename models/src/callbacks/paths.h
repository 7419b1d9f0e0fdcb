#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace cornu::detail {

/// Makes the folders of the file `path`. Throws `FileError` if the file could not be written then.
void prepare_to_write(const std::string& path);

/// The size of the file in bytes; nothing if there is none.
std::optional<std::int64_t> file_size(const std::string& path);

}  // namespace cornu::detail
