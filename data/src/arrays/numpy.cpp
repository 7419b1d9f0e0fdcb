#include "cornu/data/numpy.h"

#include <algorithm>
#include <deque>

#include "arrays/npy_header.h"
#include "arrays/npz_archive.h"
#include "cornu/framework/ops/array.h"
#include "cornu/framework/ops/math.h"
#include "cornu/io/error.h"
#include "cornu/io/zip.h"

namespace cornu {
namespace {

using detail::NpzArchive;

Tensor read_npy(const io::Bytes& file) {
  auto [array, fortran_order] = detail::parse_npy_header(file);
  if (!fortran_order) return detail::read_array(file, array);
  std::reverse(array.info.shape.begin(), array.info.shape.end());
  return transpose(detail::read_array(file, array));
}

}  // namespace

Tensor load_npy(const std::string& path) {
  return io::rethrow_as<FileError>([&] { return read_npy(io::Bytes::from_file(path)); });
}

Tree load_npz(const std::string& path) {
  return io::rethrow_as<FileError>([&] {
    const NpzArchive archive(path);
    std::vector<std::pair<std::string, Tree>> arrays;
    for (const std::string& name : archive.names())
      arrays.emplace_back(name, read_npy(archive.npy_file(name)));
    return Tree::dict(arrays);
  });
}

void save_npz(const std::string& path, const Tree& arrays) {
  std::deque<std::pair<std::string, Tensor>> contents;  // What the members point into.
  std::vector<io::ZipMember> members;
  for (const std::string& key : arrays.keys()) {
    Tensor array = arrays[key];
    if (array.dtype() == DType::bfloat16) array = cast(array, DType::float32);
    const auto& [header, values] =
        contents.emplace_back(detail::format_npy_header(array.spec()), array);
    members.push_back({key + std::string(NpzArchive::kMemberEnding),
                       {std::as_bytes(std::span(header)), values.bytes()}});
  }
  io::rethrow_as<FileError>([&] { io::write_zip(path, members); });
}

}  // namespace cornu
