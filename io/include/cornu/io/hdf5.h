#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cornu/io/bytes.h"
#include "cornu/io/elements.h"

// Paths within a file have no leading slash: "layers/dense/vars/0". The root's is "".

namespace cornu::io {

/// The deepest that groups may nest.
inline constexpr std::size_t kMaxHdf5Depth = 200;

/// Reads an HDF5 file that nobody vouches for, and checks every size and address in it. It refuses
/// to read whatever could reach outside the file (soft and external links, external storage,
/// virtual datasets, filter plug-ins), but the file may hold such things beside what is read.
class Hdf5Reader {
 public:
  enum class Kind { kGroup, kDataset };

  explicit Hdf5Reader(Bytes file);
  ~Hdf5Reader();

  const std::string& name() const;

  /// Every group and dataset, by path. Soft and external links are left out.
  const std::map<std::string, Kind>& objects() const { return objects_; }
  bool has_group(const std::string& path) const;

  /// An attribute that lists strings, of fixed or variable length; empty if there is none.
  std::optional<std::vector<std::string>> strings(const std::string& path,
                                                  const std::string& attribute) const;

  /// An attribute that is one string; empty if there is none.
  std::optional<std::string> text(const std::string& path, const std::string& attribute) const;

  /// A dataset's type and shape, once the file is known to hold that much data.
  ArrayInfo describe(const std::string& path) const;

  /// Reads a dataset as `tensor_element` of its type. `target` must be of exactly that size.
  void read(const std::string& path, std::span<std::byte> target) const;
  /// The same for `count` entries of its first axis. The dataset stays open for the next call.
  void read_rows(const std::string& path, std::int64_t first, std::int64_t count,
                 std::span<std::byte> target) const;

 private:
  struct File;
  std::unique_ptr<File> file_;
  std::map<std::string, Kind> objects_;
};

/// Builds an HDF5 file, with a checksum on every part. Missing parent groups are made.
class Hdf5Writer {
 public:
  /// `name` is the path that it is meant for. Nothing is written there, but a large file is built
  /// on that folder's disk rather than in memory.
  explicit Hdf5Writer(std::string name);
  ~Hdf5Writer();

  void add_group(const std::string& path);
  void add_dataset(const std::string& path, const ArrayInfo& info,
                   std::span<const std::byte> values);
  void set_text(const std::string& path, const std::string& attribute, const std::string& text);
  void set_strings(const std::string& path, const std::string& attribute,
                   const std::vector<std::string>& strings);

  /// Closes the file and returns it. The same calls give the same bytes.
  Bytes finish() &&;

 private:
  struct File;
  std::unique_ptr<File> file_;
};

}  // namespace cornu::io
