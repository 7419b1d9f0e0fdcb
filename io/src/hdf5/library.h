#pragma once

#include <hdf5.h>

#include <string>
#include <utility>

#include "cornu/base/fork_guard.h"
#include "cornu/io/elements.h"

// What the writer needs to call libhdf5, which never sees the bytes of a file that is read.

namespace cornu::io {

/// Holds libhdf5 for this thread, since not all its builds are thread-safe, and keeps it from
/// printing errors. The host's own error handler is back in place afterwards.
class Hdf5Lock {
 public:
  Hdf5Lock();
  ~Hdf5Lock();

 private:
  base::ForkSafeLock lock_;
  bool silenced_ = false;
  H5E_auto2_t host_handler_ = nullptr;
  void* host_data_ = nullptr;
};

/// Owns an identifier of any kind. It must be dropped under an Hdf5Lock.
class Hdf5Id {
 public:
  Hdf5Id() = default;
  explicit Hdf5Id(hid_t id) : id_(id) {}
  Hdf5Id(Hdf5Id&& other) noexcept : id_(other.release()) {}
  Hdf5Id& operator=(Hdf5Id other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Hdf5Id() {
    if (id_ >= 0) H5Idec_ref(id_);
  }

  operator hid_t() const { return id_; }
  hid_t release() { return std::exchange(id_, -1); }

 private:
  hid_t id_ = -1;
};

/// Turns libhdf5's negative results into errors that name a file.
class Hdf5Check {
 public:
  explicit Hdf5Check(std::string file) : file_(std::move(file)) {}

  template <class Result>
  Result operator()(Result result) const {
    if (result < 0) fail_with_library_cause();
    return result;
  }
  Hdf5Id own(hid_t id) const { return Hdf5Id((*this)(id)); }
  [[noreturn]] void fail(const std::string& cause) const;

 private:
  [[noreturn]] void fail_with_library_cause() const;

  std::string file_;
};

/// A name for a file in memory. libhdf5 takes equal names for one file, and looks for it on disk.
std::string unique_memory_name();

/// The little-endian type that h5py writes for `element`.
Hdf5Id hdf5_type(Element element);

}  // namespace cornu::io
