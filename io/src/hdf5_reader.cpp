#include <algorithm>
#include <cstring>
#include <utility>

#include "cornu/io/error.h"
#include "cornu/io/hdf5.h"
#include "cornu/io/sniff.h"
#include "hdf5_library.h"

namespace cornu::io {
namespace {

constexpr std::size_t kReleaseInterval = std::size_t{1} << 20;
// Reading one row brings in the pages, or the chunk, around it.
constexpr std::size_t kReadAround = std::size_t{256} << 10;

Hdf5Check damage_check(const std::string& file, const std::string& path) {
  return {file, "the HDF5 file is damaged" + (path.empty() ? "" : " at \"" + path + '"'),
          "Download or copy it again. If h5py wrote it with libver=\"latest\", it may only be too "
          "new for this libhdf5: write it without that."};
}

[[noreturn]] void refuse_outside(const std::string& file, const std::string& path,
                                 const std::string& what) {
  throw Error(file, '"' + path + "\" " + what +
                        ", which is refused since it can lead outside the file. Save a copy that "
                        "holds the data itself.");
}

// Callbacks under which libhdf5 reads an image where it lies, instead of copying it twice.
H5FD_file_image_callbacks_t borrowing_callbacks(const std::byte* image) {
  return {
      .image_malloc = [](size_t, H5FD_file_image_op_t, void* borrowed) { return borrowed; },
      .image_memcpy = [](void* to, const void*, size_t, H5FD_file_image_op_t, void*) { return to; },
      .image_realloc = [](void*, size_t, H5FD_file_image_op_t, void*) -> void* { return nullptr; },
      .image_free = [](void*, H5FD_file_image_op_t, void*) -> herr_t { return 0; },
      .udata_copy = [](void* borrowed) { return borrowed; },
      .udata_free = [](void*) -> herr_t { return 0; },
      .udata = const_cast<std::byte*>(image),
  };
}

Hdf5Id open_image(const Bytes& bytes) {
  if (sniff(bytes) != Content::kHdf5) throw Error(bytes.name(), "this is not an HDF5 file.");
  const std::optional<std::size_t> size = declared_file_size(bytes.span());
  if (!size) throw_cut_off(bytes, "it ends within its HDF5 header");
  if (*size > bytes.size()) throw_cut_off(bytes, "its header declares " + std::to_string(*size));

  const Hdf5Check check = damage_check(bytes.name(), "");
  const Hdf5Id access = check.own(H5Pcreate(H5P_FILE_ACCESS));
  H5FD_file_image_callbacks_t callbacks = borrowing_callbacks(bytes.data());
  check(H5Pset_fapl_core(access, 1, /*backing_store=*/false));
  check(H5Pset_file_image_callbacks(access, &callbacks));
  check(H5Pset_file_image(access, callbacks.udata, bytes.size()));
  return check.own(H5Fopen(unique_memory_name().c_str(), H5F_ACC_RDONLY, access));
}

// Every path in the file. Once none is a link, any of them can be opened without further care.
std::vector<std::string> list_paths(hid_t file, const std::string& name) {
  struct Walk {
    std::vector<std::string> paths;
    bool met_link = false;
  } walk;
  const auto visit = [](hid_t, const char* path, const H5L_info_t* link, void* data) -> herr_t {
    Walk& state = *static_cast<Walk*>(data);
    const std::string& added = state.paths.emplace_back(path);
    state.met_link = link->type != H5L_TYPE_HARD;
    return state.met_link ||
           std::cmp_greater_equal(std::count(added.begin(), added.end(), '/'), kMaxHdf5Depth);
  };
  const bool stopped =
      damage_check(name, "")(H5Lvisit(file, H5_INDEX_NAME, H5_ITER_NATIVE, visit, &walk)) > 0;
  if (walk.met_link) refuse_outside(name, walk.paths.back(), "is a soft or external link");
  if (stopped) {
    throw Error(name, "its groups nest deeper than the limit of " + std::to_string(kMaxHdf5Depth) +
                          " levels.");
  }
  return std::move(walk.paths);
}

// Far cheaper than opening the object.
H5O_type_t type_at(hid_t file, const std::string& path, const Hdf5Check& check) {
#if H5_VERSION_GE(1, 12, 0)
  H5O_info2_t info;
  check(H5Oget_info_by_name3(file, path.c_str(), &info, H5O_INFO_BASIC, H5P_DEFAULT));
#else
  H5O_info_t info;
  check(H5Oget_info_by_name2(file, path.c_str(), &info, H5O_INFO_BASIC, H5P_DEFAULT));
#endif
  return info.type;
}

std::vector<std::string> read_strings(hid_t attribute, std::size_t file_size,
                                      const Hdf5Check& check) {
  const Hdf5Id space = check.own(H5Aget_space(attribute));
  const Hdf5Id type = check.own(H5Aget_type(attribute));
  const std::size_t count = check(H5Sget_simple_extent_npoints(space));
  if (count == 0) return {};  // h5py writes an empty list as float64.
  if (H5Tget_class(type) != H5T_STRING) check.fail("expected text in an attribute");
  const std::size_t width = H5Tget_size(type);
  if (width == 0 || count > file_size / width) check.fail("an attribute is larger than the file");

  std::vector<std::string> strings;
  if (check(H5Tis_variable_str(type))) {
    const Hdf5Id pointer_type = check.own(H5Tcopy(H5T_C_S1));
    check(H5Tset_size(pointer_type, H5T_VARIABLE));
    check(H5Tset_cset(pointer_type, H5Tget_cset(type)));
    std::vector<char*> pointers(count);
    check(H5Aread(attribute, pointer_type, pointers.data()));
    for (char* pointer : pointers) {
      strings.emplace_back(pointer ? pointer : "");
      H5free_memory(pointer);
    }
    return strings;
  }
  std::string padded(count * width, '\0');
  check(H5Aread(attribute, type, padded.data()));
  for (std::size_t start = 0; start < padded.size(); start += width) {
    strings.emplace_back(&padded[start], strnlen(&padded[start], width));
  }
  return strings;
}

// An open dataset, whose data are known to be in the file.
class Dataset {
 public:
  Dataset(hid_t file, const Bytes& bytes, const std::string& path)
      : file_name_(bytes.name()),
        path_(path),
        check_(damage_check(file_name_, path)),
        id_(check_.own(H5Dopen2(file, path.c_str(), H5P_DEFAULT))),
        type_(check_.own(H5Dget_type(id_))),
        storage_(check_.own(H5Dget_create_plist(id_))) {
    // First, since even asking for a virtual dataset's shape can open other files.
    if (H5Pget_layout(storage_) == H5D_VIRTUAL) {
      refuse_outside(file_name_, path, "is a virtual dataset");
    }
    if (check_(H5Pget_external_count(storage_)) > 0) {
      refuse_outside(file_name_, path, "has external storage");
    }
    const Hdf5Id space = check_.own(H5Dget_space(id_));
    read_info(space);
    check_stored_size(space, bytes.size());
  }

  const ArrayInfo& info() const { return info_; }

  // A large dataset comes in slabs, between which `file` gives its pages back.
  void read(std::span<std::byte> target, const Bytes& file) const {
    if (*info_.byte_size() <= kReleaseInterval) return read(info_, H5S_ALL, H5S_ALL, target);
    require_size(info_, target);
    const std::int64_t rows = info_.shape[0];
    const auto step = static_cast<std::int64_t>(rows_in_slab());
    const std::size_t row_size = target.size() / rows;
    for (std::int64_t first = 0; first < rows; first += step) {
      const std::int64_t count = std::min(step, rows - first);
      read_rows(first, count, target.subspan(first * row_size, count * row_size));
      file.release_pages();
    }
  }

  void read_rows(std::int64_t first, std::int64_t count, std::span<std::byte> target) const {
    if (info_.shape.empty() || first < 0 || count < 0 || count > info_.shape[0] - first) {
      refuse("does not have the expected rows.");
    }
    ArrayInfo part = info_;
    part.shape[0] = count;
    const std::vector<hsize_t> sizes(part.shape.begin(), part.shape.end());
    std::vector<hsize_t> start(sizes.size());
    start[0] = first;
    const Hdf5Id in_memory = check_.own(H5Screate_simple(sizes.size(), sizes.data(), nullptr));
    const Hdf5Id in_file = check_.own(H5Dget_space(id_));
    check_(
        H5Sselect_hyperslab(in_file, H5S_SELECT_SET, start.data(), nullptr, sizes.data(), nullptr));
    read(part, in_memory, in_file, target);
  }

 private:
  void read(const ArrayInfo& part, hid_t in_memory, hid_t in_file,
            std::span<std::byte> target) const {
    const Element element = part.element;
    require_size(part, target);
    if (target.empty()) return;
    // The file's own type, but little-endian. libhdf5 is slow at any other conversion.
    const bool swapped = H5Tget_order(type_) == H5T_ORDER_BE;
    const Hdf5Id type = swapped ? hdf5_type(element) : Hdf5Id(H5Tcopy(type_));
    const bool is_direct = tensor_element(element) == element && element != Element::kBool;
    std::vector<std::byte> stored(is_direct ? 0 : *part.byte_size());
    check_(H5Dread(id_, type, in_memory, in_file, H5P_DEFAULT,
                   is_direct ? target.data() : stored.data()));
    if (!is_direct) copy_as_tensor_elements(file_name_, element, stored, target.data());
  }

  void require_size(const ArrayInfo& part, std::span<std::byte> target) const {
    if (ArrayInfo{tensor_element(part.element), part.shape}.byte_size() != target.size()) {
      refuse("does not have the expected size.");
    }
  }

  [[noreturn]] void refuse(const std::string& problem) const {
    throw Error(file_name_, "the dataset \"" + path_ + "\" " + problem);
  }

  // Whole chunks, so that none is verified or unpacked twice.
  hsize_t rows_in_slab() const {
    std::vector<hsize_t> chunk(info_.shape.size(), 1);
    if (H5Pget_layout(storage_) == H5D_CHUNKED) {
      check_(H5Pget_chunk(storage_, chunk.size(), chunk.data()));
    }
    const hsize_t row_size = *info_.byte_size() / info_.shape[0];
    return std::max<hsize_t>(kReleaseInterval / row_size / chunk[0], 1) * chunk[0];
  }

  void read_info(hid_t space) {
    const std::optional<Element> element = element_of(type_);
    if (!element) refuse("does not hold integers or IEEE floating-point numbers.");
    if (H5Sget_simple_extent_type(space) == H5S_NULL) refuse("has no shape and no values.");
    std::vector<hsize_t> dimensions(check_(H5Sget_simple_extent_ndims(space)));
    check_(H5Sget_simple_extent_dims(space, dimensions.data(), nullptr));
    info_ = {*element, {dimensions.begin(), dimensions.end()}};
    if (!info_.byte_size()) check_.fail("its shape is impossibly large");
  }

  // Also refuses filters that libhdf5 would go looking for among its plug-ins.
  bool is_compressed() const {
    bool compressed = false;
    for (int i = 0; i < check_(H5Pget_nfilters(storage_)); ++i) {
      const H5Z_filter_t filter =
          check_(H5Pget_filter2(storage_, i, nullptr, nullptr, nullptr, 0, nullptr, nullptr));
      compressed |= filter == H5Z_FILTER_DEFLATE;
      if (filter != H5Z_FILTER_DEFLATE && filter != H5Z_FILTER_SHUFFLE &&
          filter != H5Z_FILTER_FLETCHER32) {
        refuse("uses HDF5 filter " + std::to_string(filter) +
               ", but only gzip compression is supported. Rewrite it with `h5repack -f NONE`.");
      }
    }
    return compressed;
  }

  bool has_all_chunks(hid_t space) const {
    std::vector<hsize_t> chunk(info_.shape.size());
    check_(H5Pget_chunk(storage_, chunk.size(), chunk.data()));
    hsize_t needed = 1;
    for (std::size_t axis = 0; axis < chunk.size(); ++axis) {
      if (chunk[axis] == 0) return false;
      needed *= (info_.shape[axis] + chunk[axis] - 1) / chunk[axis];
    }
    hsize_t present = 0;
    check_(H5Dget_num_chunks(id_, space, &present));
    return present == needed;
  }

  // libhdf5 makes up zeros for whatever was declared but never written.
  void check_stored_size(hid_t space, std::size_t file_size) const {
    const std::size_t declared = *info_.byte_size();
    if (declared == 0) return;
    const bool compressed = is_compressed();
    const std::size_t stored = H5Dget_storage_size(id_);
    const bool whole =
        H5Pget_layout(storage_) == H5D_CHUNKED
            ? declared / (compressed ? kMaxDeflateRatio : 1) <= stored && has_all_chunks(space)
            : declared == stored;
    if (!whole || stored > file_size) {
      refuse("declares " + std::to_string(declared) +
             " bytes, which the file does not hold. It is damaged, or was never fully written.");
    }
    if (compressed && declared > kMaxUnpackedSize) {
      refuse("unpacks to more than the limit of " + std::to_string(kMaxUnpackedSize) + " bytes.");
    }
  }

  std::string file_name_;
  std::string path_;
  Hdf5Check check_;
  Hdf5Id id_;
  Hdf5Id type_;
  Hdf5Id storage_;
  ArrayInfo info_;
};

}  // namespace

struct Hdf5Reader::File {
  void count_as_read(std::size_t size) {
    read_since_release += size;
    if (read_since_release < kReleaseInterval) return;
    bytes.release_pages();
    read_since_release = 0;
  }

  Bytes bytes;
  Hdf5Id id;
  std::size_t read_since_release = 0;
  std::map<std::string, Dataset> open = {};
};

Hdf5Reader::Hdf5Reader(Bytes file) {
  const Hdf5Lock lock;
  Hdf5Id id = open_image(file);
  for (std::string& path : list_paths(id, file.name())) {
    const H5O_type_t type = type_at(id, path, damage_check(file.name(), path));
    if (type == H5O_TYPE_GROUP || type == H5O_TYPE_DATASET) {
      objects_.emplace(std::move(path), type == H5O_TYPE_GROUP ? Kind::kGroup : Kind::kDataset);
    }
  }
  objects_.emplace("", Kind::kGroup);
  file.release_pages();
  file_.reset(new File{std::move(file), std::move(id)});
}

Hdf5Reader::~Hdf5Reader() {
  const Hdf5Lock lock;
  file_.reset();
}

const std::string& Hdf5Reader::name() const { return file_->bytes.name(); }

bool Hdf5Reader::has_group(const std::string& path) const {
  const auto found = objects_.find(path);
  return found != objects_.end() && found->second == Kind::kGroup;
}

std::optional<std::vector<std::string>> Hdf5Reader::strings(const std::string& path,
                                                            const std::string& attribute) const {
  if (!objects_.contains(path)) return std::nullopt;
  const Hdf5Lock lock;
  const Hdf5Check check = damage_check(name(), path + "@" + attribute);
  const Hdf5Id object = check.own(H5Oopen(file_->id, ("/" + path).c_str(), H5P_DEFAULT));
  const auto read = [&](const std::string& key) -> std::optional<std::vector<std::string>> {
    if (!check(H5Aexists(object, key.c_str()))) return std::nullopt;
    const Hdf5Id id = check.own(H5Aopen(object, key.c_str(), H5P_DEFAULT));
    return read_strings(id, file_->bytes.size(), check);
  };

  auto strings = read(attribute);
  if (!strings) return std::nullopt;
  const auto digest = read(digest_name(attribute));
  if (digest && *digest != std::vector{digest_of(*strings)}) {
    check.fail("its checksum differs; if you edited it, delete the attribute " +
               digest_name(attribute));
  }
  return strings;
}

std::optional<std::string> Hdf5Reader::text(const std::string& path,
                                            const std::string& attribute) const {
  auto list = strings(path, attribute);
  if (!list) return std::nullopt;
  if (list->size() != 1) damage_check(name(), path + "@" + attribute).fail("expected one string");
  return std::move(list->front());
}

ArrayInfo Hdf5Reader::describe(const std::string& path) const {
  const auto found = objects_.find(path);
  if (found == objects_.end() || found->second != Kind::kDataset) {
    throw Error(name(), "there is no dataset \"" + path + "\".");
  }
  const Hdf5Lock lock;
  return Dataset(file_->id, file_->bytes, path).info();
}

void Hdf5Reader::read(const std::string& path, std::span<std::byte> target) const {
  const Hdf5Lock lock;
  Dataset(file_->id, file_->bytes, path).read(target, file_->bytes);
  file_->count_as_read(target.size());
}

void Hdf5Reader::read_rows(const std::string& path, std::int64_t first, std::int64_t count,
                           std::span<std::byte> target) const {
  const Hdf5Lock lock;
  const auto dataset = file_->open.try_emplace(path, file_->id, file_->bytes, path).first;
  dataset->second.read_rows(first, count, target);
  file_->count_as_read(target.size() + kReadAround);
}

}  // namespace cornu::io
