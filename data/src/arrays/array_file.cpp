#include "cornu/data/array_file.h"

#include <algorithm>
#include <atomic>
#include <memory>
#include <vector>

#include "arrays/idx_file.h"
#include "arrays/npy_header.h"
#include "arrays/npz_archive.h"
#include "cornu/data/internal/rows.h"
#include "cornu/framework/ops/array.h"
#include "cornu/io/error.h"
#include "cornu/io/hdf5.h"

namespace cornu {
namespace {

// Touching one page of a file maps its neighbours too.
constexpr std::size_t kMappedAround = std::size_t{64} << 10;
constexpr std::size_t kMostMapped = std::size_t{4} << 20;

TensorSpec spec_of(const io::ArrayInfo& info) {
  return {Shape(info.shape), dtype_named(io::name_of(io::tensor_element(info.element)))};
}

/// Rows of an array that follows a header, as in `.npy` and IDX files.
class StoredRows {
 public:
  explicit StoredRows(const io::Bytes& npy) : StoredRows(npy, detail::parse_npy_header(npy)) {}
  StoredRows(io::Bytes file, detail::NpyHeader header)
      : file_(std::move(file)), header_(std::move(header)) {
    detail::check_size(file_, header_.array);
  }

  const io::ArrayInfo& info() const { return header_.array.info; }

  Tensor read(std::int64_t first, const TensorSpec& wanted) {
    const Shape& shape = wanted.shape;
    detail::StoredArray part = {
        {info().element, {shape.begin(), shape.end()}}, 0, header_.array.big_endian};
    const std::size_t size = *part.info.byte_size();
    if (!header_.fortran_order) {
      Tensor rows = read_array({file_.name(), stored(first * (size / shape[0]), size)}, part);
      count_mapped(size);
      return rows;
    }
    // In Fortran order the first axis is the innermost, so the rows lie in many runs.
    const std::size_t runs = shape.slice(1).size();
    const std::size_t run_size = size / runs;
    const std::size_t step = run_size / shape[0];
    std::vector<std::byte> bytes(size);
    for (std::size_t run = 0; run < runs; ++run) {
      std::ranges::copy(stored((run * info().shape[0] + first) * step, run_size),
                        &bytes[run * run_size]);
      count_mapped(run_size);
    }
    std::ranges::reverse(part.info.shape);
    return transpose(read_array({file_.name(), bytes}, part));
  }

 private:
  std::span<const std::byte> stored(std::size_t offset, std::size_t size) const {
    return file_.span().subspan(header_.array.offset + offset, size);
  }

  void count_mapped(std::size_t size) {
    mapped_ += size + kMappedAround;
    if (mapped_ < kMostMapped) return;
    mapped_ = 0;
    file_.release_pages();
  }

  io::Bytes file_;
  detail::NpyHeader header_;
  std::atomic<std::size_t> mapped_ = 0;
};

}  // namespace

ArrayFile::ArrayFile(const std::string& name, TensorSpec spec, Reader read)
    : spec_(std::move(spec)), read_(std::move(read)) {
  if (spec_.shape.rank() == 0) throw FileError(name, ": expected rows, but it is a single number.");
}

ArrayFile ArrayFile::npy(const std::string& path) {
  return io::rethrow_as<FileError>([&]() -> ArrayFile {
    const auto file = std::make_shared<StoredRows>(io::Bytes::from_file(path));
    return {'"' + path + '"', spec_of(file->info()), std::bind_front(&StoredRows::read, file)};
  });
}

ArrayFile ArrayFile::npz(const std::string& path, const std::string& name) {
  return io::rethrow_as<FileError>([&]() -> ArrayFile {
    const auto file = std::make_shared<StoredRows>(detail::NpzArchive(path).npy_file(name));
    return {detail::concat('"', path, "\", array \"", name, '"'), spec_of(file->info()),
            std::bind_front(&StoredRows::read, file)};
  });
}

std::vector<std::string> ArrayFile::npz_names(const std::string& path) {
  return io::rethrow_as<FileError>([&] { return detail::NpzArchive(path).names(); });
}

ArrayFile ArrayFile::idx(const std::string& path) {
  return io::rethrow_as<FileError>([&]() -> ArrayFile {
    const auto [bytes, array] = detail::open_idx(path);
    const auto file = std::make_shared<StoredRows>(bytes, detail::NpyHeader{array});
    return {'"' + path + '"', spec_of(file->info()), std::bind_front(&StoredRows::read, file)};
  });
}

ArrayFile ArrayFile::hdf5(const std::string& path, const std::string& dataset) {
  return io::rethrow_as<FileError>([&]() -> ArrayFile {
    const auto file = std::make_shared<const io::Hdf5Reader>(io::Bytes::from_file(path));
    return {detail::concat('"', path, "\", dataset \"", dataset, '"'),
            spec_of(file->describe(dataset)), [=](std::int64_t first, const TensorSpec& part) {
              return Tensor::written_by(part, [&](std::span<std::byte> target) {
                file->read_rows(dataset, first, part.shape[0], target);
              });
            }};
  });
}

std::vector<std::string> ArrayFile::hdf5_names(const std::string& path) {
  return io::rethrow_as<FileError>([&] {
    const io::Hdf5Reader file(io::Bytes::from_file(path));
    std::vector<std::string> names;
    for (const auto& [name, kind] : file.objects()) {
      if (kind == io::Hdf5Reader::Kind::kDataset) names.push_back(name);
    }
    return names;
  });
}

ArrayFile ArrayFile::of(const Tensor& tensor) {
  return {
      "an array", tensor.spec(),
      [owner = std::make_shared<const Tree>(tensor)](std::int64_t first, const TensorSpec& part) {
        return detail::row_range(*owner, first, part.shape[0], owner).tensor();
      }};
}

Dataset ArrayFile::zip(const std::vector<ArrayFile>& arrays) {
  if (arrays.empty()) throw ValueError("expected at least one array");
  const Shape& shape = arrays[0].spec().shape;
  for (const ArrayFile& array : arrays) {
    if (array.spec().shape[0] == shape[0]) continue;
    throw ShapeError("expected the same number of samples in every array, but one has the shape ",
                     shape, " and another ", array.spec().shape, '.');
  }
  return Dataset::from_function(shape[0], [arrays](std::int64_t index) {
    std::vector<Tensor> row;
    row.reserve(arrays.size());
    for (const ArrayFile& array : arrays) row.push_back(squeeze(array.rows(index, 1), 0));
    return Tree(row);
  });
}

Tensor ArrayFile::rows(std::int64_t first, std::int64_t count) const {
  if (first < 0 || count < 0 || count > spec_.shape[0] - first) {
    throw ValueError("an array of shape ", spec_.shape, " has no ", count, " rows from row ",
                     first);
  }
  const TensorSpec part = {spec_.shape.with(0, count), spec_.dtype};
  if (part.shape.size() == 0) return zeros(part.shape, part.dtype);
  return io::rethrow_as<FileError>([&] { return read_(first, part); });
}

}  // namespace cornu
