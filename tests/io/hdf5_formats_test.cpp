// libhdf5 writes each structure of the format, and our reader must find what was put in.

#include <hdf5.h>

#include <functional>
#include <numeric>
#include <random>

#include "cornu/io/error.h"
#include "cornu/io/hdf5.h"
#include "cornu/io/sniff.h"
#include "support/files.h"

namespace cornu::io {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::message_of;
using Sizes = std::vector<hsize_t>;

constexpr hsize_t kUnlimited = H5S_UNLIMITED;

/// Closes an identifier of any kind.
struct Id {
  Id(hid_t made) : id(made) { EXPECT_GE(id, 0); }
  Id(const Id&) = delete;
  Id& operator=(const Id&) = delete;
  ~Id() { H5Idec_ref(id); }
  operator hid_t() const { return id; }

  hid_t id;
};

/// A way to set up a file.
struct Format {
  const char* name;
  H5F_libver_t oldest_version;
  void (*set_up)(hid_t creation) = [](hid_t) {};
};

const Format kFormats[] = {
    {"Default", H5F_LIBVER_EARLIEST},
    {"Version18", H5F_LIBVER_V18},
    {"Latest", H5F_LIBVER_LATEST},
    {"UserBlock", H5F_LIBVER_EARLIEST, [](hid_t creation) { H5Pset_userblock(creation, 512); }},
    {"ShortAddresses", H5F_LIBVER_EARLIEST,
     [](hid_t creation) {
       H5Pset_sizes(creation, 4, 4);
       H5Pset_istore_k(creation, 4);
     }},
    {"TrackedOrder", H5F_LIBVER_LATEST,
     [](hid_t creation) {
       H5Pset_userblock(creation, 4096);
       H5Pset_link_creation_order(creation, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED);
       H5Pset_attr_creation_order(creation, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED);
     }},
    {"SharedMessages", H5F_LIBVER_LATEST,
     [](hid_t creation) {
       H5Pset_shared_mesg_nindexes(creation, 1);
       H5Pset_shared_mesg_index(creation, 0, H5O_SHMESG_ALL_FLAG, 1);
     }},
};

/// A way to store a dataset.
struct Storage {
  Sizes shape;
  Sizes chunk = {};
  Sizes max_shape = {};
  void (*set_up)(hid_t creation) = [](hid_t) {};
};

void all_filters(hid_t creation) {
  H5Pset_shuffle(creation);
  H5Pset_deflate(creation, 1);
  H5Pset_fletcher32(creation);
}

const Storage kStorages[] = {
    {{7, 5}},
    {{7, 5}, {}, {}, [](hid_t creation) { H5Pset_layout(creation, H5D_COMPACT); }},
    {{7, 5}, {7, 5}},
    {{7, 5}, {7, 5}, {}, all_filters},
    {{7, 5},
     {2, 3},
     {9, 11},
     [](hid_t creation) { H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY); }},
    {{7, 5, 4}, {2, 3, 3}, {8, 9, 10}},
    {{7, 5, 4}, {2, 5, 4}, {}, all_filters},
    {{7, 5, 4}, {2, 3, 4}, {kUnlimited, 7, 4}},
    {{7, 5, 4}, {2, 3, 3}, {9, 8, kUnlimited}, all_filters},
    {{7, 5}, {2, 3}, {kUnlimited, kUnlimited}},
    {{7, 5}, {20, 3}, {kUnlimited, kUnlimited}, all_filters},
    {{7, 5},
     {2, 3},
     {},
     [](hid_t creation) {  // In the order of netCDF.
       H5Pset_fletcher32(creation);
       H5Pset_shuffle(creation);
       H5Pset_deflate(creation, 1);
     }},
    {{7, 5},
     {2, 3},
     {},
     [](hid_t creation) {
       all_filters(creation);
       H5Pset_chunk_opts(creation, H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS);
     }},
};

std::vector<std::int32_t> ramp(const Sizes& shape) {
  std::vector<std::int32_t> values(
      std::accumulate(shape.begin(), shape.end(), hsize_t{1}, std::multiplies()));
  std::iota(values.begin(), values.end(), -9);
  return values;
}

void add_dataset(hid_t file, const std::string& path, const Storage& storage,
                 hid_t type = H5T_STD_I32LE) {
  const Id creation = H5Pcreate(H5P_DATASET_CREATE);
  if (!storage.chunk.empty()) H5Pset_chunk(creation, storage.chunk.size(), storage.chunk.data());
  storage.set_up(creation);
  const Id space = H5Screate_simple(storage.shape.size(), storage.shape.data(),
                                    storage.max_shape.empty() ? nullptr : storage.max_shape.data());
  const Id dataset =
      H5Dcreate2(file, path.c_str(), type, space, H5P_DEFAULT, creation, H5P_DEFAULT);
  H5Dwrite(dataset, H5T_NATIVE_INT32, H5S_ALL, H5S_ALL, H5P_DEFAULT, ramp(storage.shape).data());
}

void add_text(hid_t file, const std::string& name, const std::string& text, bool is_variable) {
  const Id type = H5Tcopy(H5T_C_S1);
  H5Tset_size(type, is_variable ? H5T_VARIABLE : text.size());
  const Id attribute =
      H5Acreate2(file, name.c_str(), type, Id(H5Screate(H5S_SCALAR)), H5P_DEFAULT, H5P_DEFAULT);
  const char* const start = text.c_str();
  H5Awrite(attribute, type, is_variable ? static_cast<const void*>(&start) : start);
}

template <class T = std::int32_t>
std::vector<T> read(const Hdf5Reader& file, const std::string& path) {
  const auto [element, shape] = file.describe(path);
  std::vector<T> values(*ArrayInfo{tensor_element(element), shape}.byte_size() / sizeof(T));
  file.read(path, std::as_writable_bytes(std::span(values)));
  return values;
}

class Hdf5Formats : public ::testing::TestWithParam<Format> {
 protected:
  Bytes written_by(const std::function<void(hid_t file)>& fill) const {
    const std::string path = folder_ / "f.h5";
    const Id creation = H5Pcreate(H5P_FILE_CREATE);
    const Id access = H5Pcreate(H5P_FILE_ACCESS);
    GetParam().set_up(creation);
    H5Pset_libver_bounds(access, GetParam().oldest_version, H5F_LIBVER_LATEST);
    fill(Id(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, creation, access)));
    return Bytes::from_file(path);
  }

  static void add_every_storage(hid_t file) {
    for (std::size_t i = 0; i < std::size(kStorages); ++i) {
      add_dataset(file, std::to_string(i), kStorages[i]);
    }
  }

  testing::TemporaryFolder folder_;
};

INSTANTIATE_TEST_SUITE_P(, Hdf5Formats, ::testing::ValuesIn(kFormats),
                         [](const auto& format) { return format.param.name; });

TEST_P(Hdf5Formats, EveryStorageGivesAllItsValuesAndAnyRows) {
  const Bytes bytes = written_by(add_every_storage);
  EXPECT_EQ(sniff(bytes), Content::kHdf5);
  const Hdf5Reader file(bytes);
  for (std::size_t i = 0; i < std::size(kStorages); ++i) {
    const std::vector<std::int32_t> all = ramp(kStorages[i].shape);
    EXPECT_EQ(read(file, std::to_string(i)), all) << i;
    const std::int64_t row_size = std::ssize(all) / 7;
    for (const auto& [first, count] : {std::pair(0, 1), {1, 4}, {5, 2}, {3, 1}, {2, 0}}) {
      std::vector<std::int32_t> rows(count * row_size);
      file.read_rows(std::to_string(i), first, count, std::as_writable_bytes(std::span(rows)));
      EXPECT_TRUE(std::equal(rows.begin(), rows.end(), all.begin() + first * row_size)) << i;
    }
  }
}

TEST_P(Hdf5Formats, IndexesOfManyChunksAreRead) {
  // Enough for pages in a fixed array, secondary blocks in an extensible one, and deep trees.
  const Storage storages[] = {{{2500}, {1}, {5000}},
                              {{2500}, {1}, {kUnlimited}},
                              {{90, 90}, {1, 1}, {kUnlimited, kUnlimited}},
                              // Most of what this one could index is unused, and in pages.
                              {{3, 2}, {1, 1}, {kUnlimited, 100'000}}};
  for (const Storage& storage : storages) {
    const Hdf5Reader file(written_by([&](hid_t id) { add_dataset(id, "x", storage); }));
    EXPECT_TRUE(read(file, "x") == ramp(storage.shape));
  }
}

TEST_P(Hdf5Formats, EveryNumberTypeIsRead) {
  const hid_t narrow[] = {H5T_STD_I8LE, H5T_STD_I16LE, H5T_STD_I16BE, H5T_STD_I32BE};
  const Hdf5Reader file(written_by([&](hid_t id) {
    for (const hid_t type : narrow) add_dataset(id, std::to_string(type), {{2}}, type);
    add_dataset(id, "double", {{2}}, H5T_IEEE_F64BE);
    const Id named = H5Tcopy(H5T_IEEE_F32LE);
    H5Tcommit2(id, "type", named, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    add_dataset(id, "named", {{2}}, named);
    const Id odd = H5Tcopy(H5T_STD_I32LE);
    H5Tset_precision(odd, 20);
    add_dataset(id, "odd", {{2}}, odd);
  }));
  for (const hid_t type : narrow)
    EXPECT_THAT(read(file, std::to_string(type)), ElementsAre(-9, -8));
  EXPECT_THAT(read<double>(file, "double"), ElementsAre(-9, -8));
  EXPECT_THAT(read<float>(file, "named"), ElementsAre(-9, -8));
  EXPECT_FALSE(file.objects().contains("type"));
  EXPECT_THAT(message_of<Error>([&] { file.describe("odd"); }),
              HasSubstr("does not hold integers"));
}

TEST_P(Hdf5Formats, LargeGroupsAreListed) {
  // The long names fill enough of a fractal heap to nest its indirect blocks.
  const auto name = [](int i) { return std::to_string(i) + std::string(i % 7 * 100, 'n'); };
  const Hdf5Reader file(written_by([&](hid_t id) {
    add_dataset(id, "x", {{2}});
    for (int i = 0; i < 3000; ++i) {
      H5Lcreate_hard(id, "x", id, name(i).c_str(), H5P_DEFAULT, H5P_DEFAULT);
    }
  }));
  EXPECT_EQ(file.objects().size(), 3002);
  for (int i = 0; i < 3000; ++i) ASSERT_EQ(read(file, name(i)), ramp({2})) << i;
}

TEST_P(Hdf5Formats, FewOrManyAttributesOfAnySizeAreRead) {
  const auto text = [](int i) { return std::string(1 + i * i * 20, static_cast<char>('A' + i)); };
  for (const int count : {3, 40}) {
    const Hdf5Reader file(written_by([&](hid_t id) {
      for (int i = 0; i < count; ++i) add_text(id, std::to_string(i), text(i), i % 2 == 0);
    }));
    for (int i = 0; i < count; ++i) EXPECT_TRUE(file.text("", std::to_string(i)) == text(i)) << i;
  }
}

TEST_P(Hdf5Formats, LinksAreRefusedOnlyWhereTheyAreInTheWay) {
  const Hdf5Reader file(written_by([&](hid_t id) {
    add_dataset(id, "x", {{2}});
    H5Lcreate_soft("/nowhere", id, "soft", H5P_DEFAULT, H5P_DEFAULT);
    H5Lcreate_soft("/x", id, "alias", H5P_DEFAULT, H5P_DEFAULT);
  }));
  EXPECT_EQ(read(file, "x"), ramp({2}));
  EXPECT_EQ(file.objects().size(), 2);
  EXPECT_THAT(message_of<Error>([&] { file.describe("soft/y"); }), HasSubstr("\"soft\" is a soft"));
}

TEST_P(Hdf5Formats, AUserBlockMayBePutBeforeAFinishedFile) {
  const Bytes bytes = written_by([](hid_t id) { add_dataset(id, "x", {{2}}); });
  const std::string_view image = bytes.text().substr(bytes.text().find("\x89HDF"));
  const Bytes jammed = Bytes::from_string("f", std::string(1024, '{') + std::string(image));
  EXPECT_EQ(sniff(jammed), Content::kHdf5);
  EXPECT_EQ(read(Hdf5Reader(jammed), "x"), ramp({2}));
}

TEST_P(Hdf5Formats, AFlippedBitIsRefusedOrLeavesArraysOfAPlausibleSize) {
  const std::string whole(written_by([](hid_t id) {
                            add_every_storage(id);
                            for (int i = 0; i < 10; ++i) add_text(id, std::to_string(i), "a", true);
                          }).text());
  std::mt19937 random(1);
  int refused = 0;
  for (int trial = 0; trial < 400; ++trial) {
    std::string damaged = whole;
    std::size_t position = 0;
    do {  // Most of the file is unused zeros.
      position = random() % whole.size();
    } while (whole[position] == 0 && random() % 8 != 0);
    damaged[position] ^= static_cast<char>(1 << random() % 8);
    try {
      const Hdf5Reader file(Bytes::from_string("f", damaged));
      for (int i = 0; i < 10; ++i) file.strings("", std::to_string(i));
      for (const auto& [path, kind] : file.objects()) {
        if (kind != Hdf5Reader::Kind::kDataset) continue;
        EXPECT_LT(read<std::byte>(file, path).size(), 1000) << position;
      }
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 40);  // Flips in values and padding go unnoticed.
}

}  // namespace
}  // namespace cornu::io
