#include <algorithm>
#include <cstring>
#include <set>
#include <utility>

#include "cornu/io/hdf5.h"
#include "hdf5/checksums.h"
#include "hdf5/image_buffer.h"
#include "hdf5/library.h"

// In the 1.10 format every header has a checksum. Values get one by lying in their header (small
// ones) or in Fletcher-32 chunks. Strings have a fixed length, as the heap of the others has none.

namespace cornu::io {
namespace {

constexpr std::size_t kLargestCompactDataset = 16 << 10;   // Headers end at 64 KiB.
constexpr std::size_t kLargestChunk = 1 << 20;             // The size of a reader's chunk cache.
constexpr std::size_t kLargestCheckedAttribute = 2 << 10;  // From 4 KiB they leave the heap.
constexpr std::size_t kGrowthStep = 64 << 10;

// Callbacks that leave the closed file's buffer in `image`. H5Fget_file_image would give an image
// that is still marked as open, with a wrong checksum.
H5FD_file_image_callbacks_t keeping_callbacks(ImageBuffer& image) {
  return {
      .image_malloc = [](size_t size, H5FD_file_image_op_t,
                         void* own) { return static_cast<ImageBuffer*>(own)->resize(size); },
      .image_memcpy = [](void* to, const void* from, size_t size, H5FD_file_image_op_t,
                         void*) { return std::memcpy(to, from, size); },
      .image_realloc = [](void*, size_t size, H5FD_file_image_op_t,
                          void* own) { return static_cast<ImageBuffer*>(own)->resize(size); },
      .image_free = [](void*, H5FD_file_image_op_t, void*) -> herr_t { return 0; },
      .udata_copy = [](void* own) { return own; },
      .udata_free = [](void*) -> herr_t { return 0; },
      .udata = &image,
  };
}

// The buffer is longer than the file, whose end is the superblock's third address.
std::size_t size_in_superblock(const std::byte* file) {
  constexpr std::size_t kOffset = 28;
  return hdf5::Cursor({file + kOffset, 8}, {}).address();
}

// Whole trailing axes, and even pieces of one more, since the last piece is stored padded.
std::vector<hsize_t> chunk_shape(const ArrayInfo& info) {
  std::vector<hsize_t> chunk(info.shape.size());
  hsize_t room = kLargestChunk / size_of(info.element);
  for (std::size_t axis = chunk.size(); axis-- > 0;) {
    const hsize_t length = info.shape[axis];
    const hsize_t pieces = (length + room - 1) / room;
    chunk[axis] = (length + pieces - 1) / pieces;
    room = pieces > 1 ? 1 : room / length;
  }
  return chunk;
}

}  // namespace

struct Hdf5Writer::File {
  explicit File(std::string file_name) : name(std::move(file_name)), check(name) {}
  ~File() {
    const Hdf5Lock lock;
    id = {};
  }

  // Without time stamps, so that equal content gives equal bytes.
  Hdf5Id creation_properties(hid_t kind) const {
    Hdf5Id properties = check.own(H5Pcreate(kind));
    check(H5Pset_obj_track_times(properties, false));
    return properties;
  }

  Hdf5Id space(const std::vector<hsize_t>& shape) const {
    return check.own(shape.empty() ? H5Screate(H5S_SCALAR)
                                   : H5Screate_simple(shape.size(), shape.data(), nullptr));
  }

  void add_parent_group(const std::string& path) {
    const std::size_t slash = path.rfind('/');
    if (slash != std::string::npos) add_group(path.substr(0, slash));
  }

  void add_group(const std::string& path) {
    if (path.empty() || !groups.insert(path).second) return;
    add_parent_group(path);
    check.own(H5Gcreate2(id, path.c_str(), H5P_DEFAULT, creation_properties(H5P_GROUP_CREATE),
                         H5P_DEFAULT));
  }

  void set_attribute(const std::string& path, const std::string& key, std::size_t string_size,
                     const std::vector<hsize_t>& shape, const void* values) const {
    const Hdf5Id type = check.own(H5Tcopy(H5T_C_S1));
    check(H5Tset_size(type, string_size));
    check(H5Tset_strpad(type, H5T_STR_NULLPAD));
    check(H5Tset_cset(type, H5T_CSET_UTF8));
    const Hdf5Id object = check.own(H5Oopen(id, ("/" + path).c_str(), H5P_DEFAULT));
    const Hdf5Id attribute =
        check.own(H5Acreate2(object, key.c_str(), type, space(shape), H5P_DEFAULT, H5P_DEFAULT));
    check(H5Awrite(attribute, type, values));
  }

  void set_strings(const std::string& path, const std::string& key,
                   const std::vector<std::string>& strings, const std::vector<hsize_t>& shape) {
    std::size_t width = 1;
    for (const std::string& text : strings) width = std::max(width, text.size());
    std::string padded(strings.size() * width, '\0');
    for (std::size_t i = 0; i < strings.size(); ++i) strings[i].copy(&padded[i * width], width);
    set_attribute(path, key, width, shape, padded.data());
    if (padded.size() > kLargestCheckedAttribute) {
      set_strings(path, hdf5::digest_name(key), {hdf5::digest_of(strings)}, {});
    }
  }

  std::string name;
  Hdf5Check check;
  std::shared_ptr<ImageBuffer> image = std::make_shared<ImageBuffer>(name);
  Hdf5Id id;
  std::set<std::string> groups;
};

Hdf5Writer::Hdf5Writer(std::string name) : file_(std::make_unique<File>(std::move(name))) {
  const Hdf5Lock lock;
  const Hdf5Check& check = file_->check;
  const Hdf5Id access = check.own(H5Pcreate(H5P_FILE_ACCESS));
  H5FD_file_image_callbacks_t callbacks = keeping_callbacks(*file_->image);
  check(H5Pset_fapl_core(access, kGrowthStep, /*backing_store=*/false));
  check(H5Pset_file_image_callbacks(access, &callbacks));
  check(H5Pset_libver_bounds(access, H5F_LIBVER_V110, H5F_LIBVER_V110));
  file_->id = check.own(H5Fcreate(unique_memory_name().c_str(), H5F_ACC_EXCL,
                                  file_->creation_properties(H5P_FILE_CREATE), access));
}

Hdf5Writer::~Hdf5Writer() = default;

void Hdf5Writer::add_group(const std::string& path) {
  const Hdf5Lock lock;
  file_->add_group(path);
}

void Hdf5Writer::add_dataset(const std::string& path, const ArrayInfo& info,
                             std::span<const std::byte> values) {
  const Hdf5Lock lock;
  const Hdf5Check& check = file_->check;
  if (info.byte_size() != values.size()) check.fail('"' + path + "\" does not fit its shape");
  file_->add_parent_group(path);

  const Hdf5Id storage = file_->creation_properties(H5P_DATASET_CREATE);
  if (values.size() > kLargestCompactDataset) {
    check(H5Pset_chunk(storage, info.shape.size(), chunk_shape(info).data()));
    check(H5Pset_fletcher32(storage));
  } else if (!values.empty()) {
    check(H5Pset_layout(storage, H5D_COMPACT));
  }
  const Hdf5Id type = hdf5_type(info.element);
  const Hdf5Id dataset = check.own(H5Dcreate2(file_->id, path.c_str(), type,
                                              file_->space({info.shape.begin(), info.shape.end()}),
                                              H5P_DEFAULT, storage, H5P_DEFAULT));
  if (!values.empty()) check(H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()));

  if (info.element == Element::kBfloat16) {
    // Keras compares this tag with a str, which h5py gives only for a variable length.
    const char* tag = "bfloat16";
    file_->set_attribute(path, "dtype", H5T_VARIABLE, {}, static_cast<const void*>(&tag));
  }
}

void Hdf5Writer::set_text(const std::string& path, const std::string& attribute,
                          const std::string& text) {
  const Hdf5Lock lock;
  file_->set_strings(path, attribute, {text}, {});
}

void Hdf5Writer::set_strings(const std::string& path, const std::string& attribute,
                             const std::vector<std::string>& strings) {
  const Hdf5Lock lock;
  file_->set_strings(path, attribute, strings, {strings.size()});
}

Bytes Hdf5Writer::finish() && {
  const Hdf5Lock lock;
  file_->check(H5Fclose(file_->id.release()));
  const std::shared_ptr<ImageBuffer>& image = file_->image;
  const std::span content(image->data(), size_in_superblock(image->data()));
  return image->is_mapped() ? Bytes::from_mapping(file_->name, content, image)
                            : Bytes(file_->name, content, image);
}

}  // namespace cornu::io
