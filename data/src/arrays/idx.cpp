#include "cornu/data/idx.h"

#include <algorithm>
#include <filesystem>
#include <optional>

#include "arrays/idx_file.h"
#include "cornu/data/internal/idx_folder.h"
#include "cornu/io/error.h"
#include "cornu/io/gzip.h"
#include "cornu/io/sniff.h"

namespace cornu {
namespace {

std::optional<io::Element> element_of(int type_code) {
  switch (type_code) {
    case 0x08:
      return io::Element::kUint8;
    case 0x09:
      return io::Element::kInt8;
    case 0x0b:
      return io::Element::kInt16;
    case 0x0c:
      return io::Element::kInt32;
    case 0x0d:
      return io::Element::kFloat32;
    case 0x0e:
      return io::Element::kFloat64;
    default:
      return std::nullopt;
  }
}

// Two zeros, a type code, the rank, then each size in four bytes; all big-endian.
detail::StoredArray parse_header(const io::Bytes& file) {
  const auto byte = [&](std::size_t offset) {
    if (offset >= file.size()) io::throw_cut_off(file, "it ends within its IDX header");
    return std::to_integer<std::int64_t>(file.span()[offset]);
  };
  const std::optional<io::Element> element =
      byte(0) == 0 && byte(1) == 0 ? element_of(byte(2)) : std::nullopt;
  if (!element) throw io::Error(file.name(), "this is not an IDX file.");

  detail::StoredArray array = {.info = {*element, {}}, .offset = 4, .big_endian = true};
  for (int axis = 0; axis < byte(3); ++axis) {
    std::int64_t size = 0;
    for (int i = 0; i < 4; ++i) size = 256 * size + byte(array.offset++);
    array.info.shape.push_back(size);
  }
  return array;
}

std::string find_file(const std::string& folder, IdxPart part, const std::string& role) {
  std::error_code error;
  std::vector<std::string> found;
  for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
    const std::string name = entry.path().filename();
    const auto has = [&](std::string_view word) { return name.find(word) != std::string::npos; };
    const bool in_part = part == IdxPart::train ? has("train") : has("t10k") || has("test");
    if (in_part && has(role) && has("idx") && name[0] != '.' && entry.is_regular_file(error)) {
      found.push_back(entry.path());
    }
  }
  if (error && found.empty()) {
    throw FileError('"', folder, "\": cannot be read as a folder: ", error.message(), ".");
  }
  if (found.empty()) {
    throw FileError(
        '"', folder, "\": expected a file such as ", part == IdxPart::train ? "train-" : "t10k-",
        role, role == "images" ? "-idx3" : "-idx1", "-ubyte or the same with .gz, but found none.");
  }
  // Unpacking often leaves the gzipped file behind.
  std::sort(found.begin(), found.end());
  if (found.size() == 2 && found[1] == found[0] + ".gz") found.pop_back();
  if (found.size() > 1) {
    throw FileError('"', folder, "\": expected one file of ", role, ", but found both ", found[0],
                    " and ", found.back(), ". Keep each data set in its own folder.");
  }
  return found[0];
}

}  // namespace

detail::IdxFile detail::open_idx(const std::string& path) {
  io::Bytes file = io::Bytes::from_file(path);
  if (io::sniff(file) == io::Content::kGzip) file = io::gunzip(file);
  return {file, parse_header(file)};
}

std::pair<ArrayFile, ArrayFile> detail::open_idx_folder(const std::string& folder, IdxPart part) {
  const ArrayFile images = ArrayFile::idx(find_file(folder, part, "images"));
  const ArrayFile labels = ArrayFile::idx(find_file(folder, part, "labels"));
  if (images.spec().shape[0] != labels.spec().shape[0]) {
    throw FileError('"', folder,
                    "\": expected one label for each image, but the images have shape ",
                    images.spec().shape, " and the labels ", labels.spec().shape, ".");
  }
  return {images, labels};
}

Tensor load_idx(const std::string& path) {
  return io::rethrow_as<FileError>([&] {
    const auto [bytes, array] = detail::open_idx(path);
    return detail::read_array(bytes, array);
  });
}

LabelledImages load_idx_folder(const std::string& folder, IdxPart part) {
  const auto [images, labels] = detail::open_idx_folder(folder, part);
  const std::int64_t count = labels.spec().shape[0];
  return {images.rows(0, count), labels.rows(0, count)};
}

}  // namespace cornu
