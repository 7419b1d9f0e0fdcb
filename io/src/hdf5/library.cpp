#include "hdf5/library.h"

#include <atomic>
#include <cstdint>

#include "cornu/io/error.h"

namespace cornu::io {
namespace {

Hdf5Id copy_of(hid_t type) { return Hdf5Id(H5Tcopy(type)); }

Hdf5Id float16_type() {
  Hdf5Id type = copy_of(H5T_IEEE_F32LE);
  H5Tset_fields(type, 15, 10, 5, 0, 10);  // The sign's bit, then exponent and mantissa.
  H5Tset_size(type, 2);
  H5Tset_ebias(type, 15);
  return type;
}

Hdf5Id bool_type() {
  Hdf5Id type(H5Tenum_create(H5T_STD_I8LE));
  for (const std::int8_t value : {0, 1}) H5Tenum_insert(type, value ? "TRUE" : "FALSE", &value);
  return type;
}

}  // namespace

Hdf5Lock::Hdf5Lock() {
  // A handler set through the first API cannot be read back, so it is left alone.
  unsigned current_api = 0;
  silenced_ = H5Eauto_is_v2(H5E_DEFAULT, &current_api) >= 0 && current_api &&
              H5Eget_auto2(H5E_DEFAULT, &host_handler_, &host_data_) >= 0;
  if (silenced_) H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
}

Hdf5Lock::~Hdf5Lock() {
  if (silenced_) H5Eset_auto2(H5E_DEFAULT, host_handler_, host_data_);
}

void Hdf5Check::fail(const std::string& cause) const {
  throw Error(file_, "cannot be written as HDF5 (" + cause + ").");
}

void Hdf5Check::fail_with_library_cause() const {
  const auto keep_innermost = [](unsigned depth, const H5E_error2_t* error, void* cause) -> herr_t {
    if (depth == 0 && error->desc) *static_cast<std::string*>(cause) = error->desc;
    return 0;
  };
  std::string cause = "libhdf5 gives no cause";
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_innermost, &cause);
  H5Eclear2(H5E_DEFAULT);
  fail(cause);
}

std::string unique_memory_name() {
  static std::atomic<std::uint64_t> counter = 0;
  return "/dev/null/cornu-" + std::to_string(counter++);  // Nothing can exist under a device.
}

Hdf5Id hdf5_type(Element element) {
  switch (element) {
    case Element::kBool:
      return bool_type();
    case Element::kInt8:
      return copy_of(H5T_STD_I8LE);
    case Element::kInt16:
      return copy_of(H5T_STD_I16LE);
    case Element::kInt32:
      return copy_of(H5T_STD_I32LE);
    case Element::kInt64:
      return copy_of(H5T_STD_I64LE);
    case Element::kUint8:
      return copy_of(H5T_STD_U8LE);
    case Element::kUint16:
      return copy_of(H5T_STD_U16LE);
    case Element::kUint32:
      return copy_of(H5T_STD_U32LE);
    case Element::kUint64:
      return copy_of(H5T_STD_U64LE);
    case Element::kFloat16:
      return float16_type();
    case Element::kBfloat16:
      return Hdf5Id(H5Tcreate(H5T_OPAQUE, 2));
    case Element::kFloat32:
      return copy_of(H5T_IEEE_F32LE);
    case Element::kFloat64:
      return copy_of(H5T_IEEE_F64LE);
    case Element::kComplex64:
      break;
  }
  return {};
}

}  // namespace cornu::io
