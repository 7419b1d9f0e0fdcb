// Every array of an HDF5 file, whole and by rows, and the attributes that Keras writes.

#include "cornu/io/hdf5.h"

#include <algorithm>
#include <cstdlib>

#include "cornu/io/error.h"

namespace {

using namespace cornu::io;

void read_array(const Hdf5Reader& file, const std::string& path) {
  const auto [element, shape] = file.describe(path);
  std::vector<std::byte> whole(ArrayInfo{tensor_element(element), shape}.byte_size().value());
  file.read(path, whole);
  if (shape.empty() || whole.empty()) return;
  std::vector<std::byte> row(whole.size() / shape[0]);
  for (const std::int64_t index : {std::int64_t{0}, shape[0] / 2}) {
    file.read_rows(path, index, 1, row);
    if (!std::equal(row.begin(), row.end(), &whole[index * row.size()])) std::abort();
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) try {
  const Hdf5Reader file(Bytes("input", std::as_bytes(std::span(data, size))));
  for (const auto& [path, kind] : file.objects()) {
    if (kind == Hdf5Reader::Kind::kDataset) {
      read_array(file, path);
    } else {
      for (const char* name : {"model_config", "layer_names", "weight_names"}) {
        file.strings(path, name);
      }
    }
  }
  return 0;
} catch (const Error&) {
  return 0;
}
