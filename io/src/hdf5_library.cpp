#include "hdf5_library.h"

#include <zlib.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstring>

#include "cornu/io/error.h"

namespace cornu::io {
namespace {

std::recursive_mutex& library_mutex() {
  static std::recursive_mutex mutex;
  return mutex;
}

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

Hdf5Lock::Hdf5Lock() : lock_(library_mutex()) {
  // A handler set through the first API cannot be read back, so it is left alone.
  unsigned current_api = 0;
  silenced_ = H5Eauto_is_v2(H5E_DEFAULT, &current_api) >= 0 && current_api &&
              H5Eget_auto2(H5E_DEFAULT, &host_handler_, &host_data_) >= 0;
  if (silenced_) H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
}

Hdf5Lock::~Hdf5Lock() {
  if (silenced_) H5Eset_auto2(H5E_DEFAULT, host_handler_, host_data_);
}

Hdf5Check::Hdf5Check(std::string file, std::string problem, std::string advice)
    : file_(std::move(file)), problem_(std::move(problem)), advice_(std::move(advice)) {}

void Hdf5Check::fail(const std::string& cause) const {
  throw Error(file_, problem_ + " (" + cause + ")." + (advice_.empty() ? "" : " ") + advice_);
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
  }
  return {};
}

std::optional<Element> element_of(hid_t type) {
  const H5T_class_t family = H5Tget_class(type);
  if (family == H5T_OPAQUE && H5Tget_size(type) == 2) return Element::kBfloat16;
  if (family == H5T_ENUM && H5Tequal(type, bool_type()) > 0) return Element::kBool;
  if (family != H5T_INTEGER && family != H5T_FLOAT) return std::nullopt;

  const Hdf5Id little_endian = copy_of(type);
  if (H5Tget_order(type) == H5T_ORDER_BE) H5Tset_order(little_endian, H5T_ORDER_LE);
  // Backwards, since the floats come last and are the most common.
  for (int i = static_cast<int>(Element::kFloat64); i >= 0; --i) {
    const auto element = static_cast<Element>(i);
    if (H5Tequal(little_endian, hdf5_type(element)) > 0) return element;
  }
  return std::nullopt;
}

std::string digest_name(const std::string& attribute) { return "cornu_crc32_of_" + attribute; }

std::string digest_of(const std::vector<std::string>& strings) {
  uLong crc = 0;
  for (const std::string& text : strings) {
    crc = crc32_z(crc, reinterpret_cast<const Bytef*>(text.c_str()), text.size() + 1);
  }
  return std::to_string(crc);
}

std::optional<std::size_t> declared_file_size(std::span<const std::byte> file) {
  // "Disk Format: Level 0A" of the HDF5 specification: the end is the third address listed.
  if (file.size() < 16) return std::nullopt;
  const auto version = std::to_integer<int>(file[8]);
  const auto address_size = std::to_integer<std::size_t>(file[version < 2 ? 13 : 9]);
  const std::size_t addresses = version < 2 ? 24 + 4 * version : 12;
  if (file.size() < addresses + 3 * address_size) return std::nullopt;
  std::size_t size = 0;
  std::memcpy(&size, file.data() + addresses + 2 * address_size,
              std::min(address_size, sizeof size));
  return size;
}

}  // namespace cornu::io
