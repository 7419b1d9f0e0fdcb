#include "cornu/data/numpy.h"

#include <algorithm>
#include <deque>
#include <set>

#include "cornu/framework/ops/array.h"
#include "cornu/framework/ops/math.h"
#include "cornu/io/error.h"
#include "cornu/io/sniff.h"
#include "cornu/io/zip.h"
#include "npy_header.h"

namespace cornu {
namespace {

constexpr std::string_view kMemberEnding = ".npy";

Tensor read_npy(const io::Bytes& file) {
  auto [array, fortran_order] = detail::parse_npy_header(file);
  if (!fortran_order) return detail::read_array(file, array);
  std::reverse(array.info.shape.begin(), array.info.shape.end());
  return transpose(detail::read_array(file, array));
}

Tree read_npz(const io::Bytes& file) {
  const io::Content content = io::sniff(file);
  if (content != io::Content::kZip) {
    throw io::Error(file.name(), content == io::Content::kNumpy
                                     ? "expected an archive of named arrays, but this is a single "
                                       "array (.npy). Save it with numpy.savez."
                                     : "this is not a NumPy archive (.npz).");
  }
  const io::ZipReader archive(file);
  std::set<std::string> seen;
  std::vector<std::pair<std::string, Tree>> arrays;
  for (const std::string& member : archive.names()) {
    if (!member.ends_with(kMemberEnding)) continue;
    if (!seen.insert(member).second) throw io::Error(file.name(), "it holds " + member + " twice.");
    arrays.emplace_back(member.substr(0, member.size() - kMemberEnding.size()),
                        read_npy(archive.read(member)));
  }
  if (arrays.empty() && !archive.names().empty()) {
    throw io::Error(file.name(), "this ZIP archive holds no NumPy arrays, but files such as " +
                                     archive.names().front() + ".");
  }
  return Tree::dict(arrays);
}

}  // namespace

Tensor load_npy(const std::string& path) {
  return io::rethrow_as<FileError>([&] { return read_npy(io::Bytes::from_file(path)); });
}

Tree load_npz(const std::string& path) {
  return io::rethrow_as<FileError>([&] { return read_npz(io::Bytes::from_file(path)); });
}

void save_npz(const std::string& path, const Tree& arrays) {
  std::deque<std::pair<std::string, Tensor>> contents;  // What the members point into.
  std::vector<io::ZipMember> members;
  for (const std::string& key : arrays.keys()) {
    Tensor array = arrays[key];
    if (array.dtype() == DType::bfloat16) array = cast(array, DType::float32);
    const auto& [header, values] =
        contents.emplace_back(detail::format_npy_header(array.spec()), array);
    members.push_back(
        {key + std::string(kMemberEnding), {std::as_bytes(std::span(header)), values.bytes()}});
  }
  io::rethrow_as<FileError>([&] { io::write_zip(path, members); });
}

}  // namespace cornu
