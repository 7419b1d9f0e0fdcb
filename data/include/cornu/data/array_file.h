#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "cornu/data/dataset.h"
#include "cornu/framework/tensor.h"

namespace cornu {

/// An array that stays in its file, so it may be larger than memory. Cheap to copy, and safe to
/// share between threads. Everything here throws `FileError` for a file that it cannot read.
///
///     Dataset rows = ArrayFile::zip({ArrayFile::npy("x.npy"), ArrayFile::npy("y.npy")});
///     model.fit(rows.shuffle().batch(128).prefetch());
class ArrayFile {
 public:
  /// The array in a NumPy `.npy` file, with the dtype that `load_npy` gives it.
  static ArrayFile npy(const std::string& path);
  /// An array of a NumPy `.npz` archive. It is read through once, for its checksum, and if it is
  /// compressed it is kept in memory.
  static ArrayFile npz(const std::string& path, const std::string& name);
  /// The names of an `.npz` archive's arrays.
  static std::vector<std::string> npz_names(const std::string& path);
  /// The array in an IDX file. If that is gzipped, it is kept in memory.
  static ArrayFile idx(const std::string& path);
  /// A dataset of an HDF5 file, such as "train/images".
  static ArrayFile hdf5(const std::string& path, const std::string& dataset);
  /// The names of an HDF5 file's datasets.
  static std::vector<std::string> hdf5_names(const std::string& path);
  /// A tensor in memory, behind the same interface.
  static ArrayFile of(const Tensor& tensor);

  /// For each row, the list of that row of each array. They must have as many.
  static Dataset zip(const std::vector<ArrayFile>& arrays);

  /// The shape and dtype of the whole array, which has at least one axis.
  const TensorSpec& spec() const { return spec_; }
  /// Reads `count` rows, from row `first` on.
  Tensor rows(std::int64_t first, std::int64_t count) const;

 private:
  using Reader = std::function<Tensor(std::int64_t first, const TensorSpec& part)>;

  ArrayFile(const std::string& name, TensorSpec spec, Reader read);

  TensorSpec spec_;
  Reader read_;
};

}  // namespace cornu
