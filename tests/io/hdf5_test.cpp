#include "cornu/io/hdf5.h"

#include <hdf5.h>

#include <cstdint>
#include <cstdio>
#include <numeric>
#include <random>
#include <thread>

#include "cornu/io/atomic_file.h"
#include "cornu/io/error.h"
#include "support/files.h"

namespace cornu::io {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::message_of;

template <class T>
std::vector<T> read(const Hdf5Reader& file, const std::string& path) {
  const auto [element, shape] = file.describe(path);
  std::vector<T> values(*ArrayInfo{tensor_element(element), shape}.byte_size() / sizeof(T));
  file.read(path, std::as_writable_bytes(std::span(values)));
  return values;
}

std::vector<float> ramp(std::size_t count) {
  std::vector<float> values(count);
  std::iota(values.begin(), values.end(), 1.0F);
  return values;
}

Bytes sample_file() {
  Hdf5Writer writer("sample");
  writer.add_dataset("a/small", {Element::kFloat32, {2, 3}},
                     std::as_bytes(std::span<const float>(ramp(6))));
  writer.add_dataset("a/large", {Element::kFloat32, {5000}},
                     std::as_bytes(std::span<const float>(ramp(5000))));
  writer.set_text("", "config", std::string(9000, 'c'));
  writer.set_strings("a", "names", {"small", "large"});
  return std::move(writer).finish();
}

bool holds_sample(const Bytes& bytes) {
  const Hdf5Reader file(bytes);
  return read<float>(file, "a/small") == ramp(6) && read<float>(file, "a/large") == ramp(5000) &&
         file.text("", "config") == std::string(9000, 'c') &&
         file.strings("a", "names") == std::vector<std::string>{"small", "large"};
}

TEST(Hdf5Writer, GivesTheSameLargeFileWithOrWithoutAFolderToBuildItIn) {
  std::vector<float> values(3 << 20);
  std::iota(values.begin(), values.end(), 0.0F);
  const auto built_for = [&](const std::string& path) {
    Hdf5Writer writer(path);
    writer.add_dataset("a", {Element::kFloat32, {std::ssize(values)}},
                       std::as_bytes(std::span(values)));
    return std::move(writer).finish();
  };
  const std::string path = ::testing::TempDir() + "cornu_large.h5";
  replace_file(path, built_for(path));
  const Bytes written = Bytes::from_file(path);
  std::remove(path.c_str());
  EXPECT_TRUE(written.text() == built_for("/dev/null/nowhere.h5").text());
  std::vector<float> read(values.size());
  Hdf5Reader(written).read("a", std::as_writable_bytes(std::span(read)));
  EXPECT_TRUE(read == values);
}

TEST(Hdf5, WhatIsWrittenReadsBack) {
  EXPECT_TRUE(holds_sample(sample_file()));
  EXPECT_TRUE(sample_file().text() == sample_file().text());
}

TEST(Hdf5, EveryShapeAndTensorTypeReadsBack) {
  const std::vector<std::vector<std::int64_t>> shapes = {{}, {0}, {3, 0}, {7}, {3, 701, 401}};
  for (const Element element :
       {Element::kBool, Element::kUint8, Element::kInt32, Element::kInt64, Element::kFloat16,
        Element::kBfloat16, Element::kFloat32, Element::kFloat64}) {
    for (const auto& shape : shapes) {
      const ArrayInfo info = {element, shape};
      std::vector<std::byte> values(*info.byte_size());
      for (std::size_t i = 0; i < values.size(); i += 997) values[i] = std::byte{1};
      Hdf5Writer writer("f");
      writer.add_dataset("x", info, values);
      const Hdf5Reader file(std::move(writer).finish());
      EXPECT_EQ(file.describe("x").element, element);
      EXPECT_EQ(file.describe("x").shape, shape);
      EXPECT_TRUE(read<std::byte>(file, "x") == values) << name_of(element);
    }
  }
}

TEST(Hdf5, AttributesMayBeAbsentEmptyOrHuge) {
  Hdf5Writer writer("f");
  writer.set_strings("", "none", {});
  writer.set_text("", "huge", std::string(300'000, 'x'));
  const Hdf5Reader file(std::move(writer).finish());
  EXPECT_EQ(file.text("", "absent"), std::nullopt);
  EXPECT_EQ(file.strings("", "none"), std::vector<std::string>{});
  EXPECT_EQ(file.text("", "huge")->size(), 300'000);
}

TEST(Hdf5, AFlippedBitInOurFileIsRefusedOrHarmless) {
  const std::string whole(sample_file().text());
  std::mt19937 random(1);
  int refused = 0;
  for (int trial = 0; trial < 1500; ++trial) {
    std::string damaged = whole;
    const std::size_t position = random() % (trial % 2 ? whole.size() : 2048);
    damaged[position] ^= 1 << random() % 8;
    try {
      EXPECT_TRUE(holds_sample(Bytes::from_string("f", damaged))) << position;
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 750);
}

TEST(Hdf5, ACutOffFileSaysSo) {
  const Bytes whole = sample_file();
  for (const std::size_t size : {std::size_t{9}, std::size_t{40}, whole.size() - 1}) {
    EXPECT_THAT(message_of<Error>([&] { Hdf5Reader(whole.part("half.h5", 0, size)); }),
                AllOf(HasSubstr("half.h5"), HasSubstr("cut off")));
  }
}

TEST(Hdf5, ThreadsWorkAtOnce) {
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([] {
      for (int i = 0; i < 10; ++i) EXPECT_TRUE(holds_sample(sample_file()));
    });
  }
}

TEST(Hdf5, TheHostsErrorHandlerIsNeitherCalledNorLost) {
  int calls = 0;
  H5Eset_auto2(H5E_DEFAULT, [](hid_t, void* count) { return ++*static_cast<int*>(count); }, &calls);
  Hdf5Writer writer("f");
  writer.set_text("", "twice", "a");
  EXPECT_THROW(writer.set_text("", "twice", "b"), Error);
  EXPECT_EQ(calls, 0);
  H5Fclose(-1);
  EXPECT_EQ(calls, 1);
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
}

// Files as other programs write them.
class ForeignHdf5 : public ::testing::Test {
 protected:
  ~ForeignHdf5() override { H5Pclose(storage); }

  void add_dataset(hid_t type, hsize_t length, const void* values) const {
    const hid_t space = H5Screate_simple(1, &length, nullptr);
    const hid_t dataset = H5Dcreate2(file, "x", type, space, H5P_DEFAULT, storage, H5P_DEFAULT);
    if (values) H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values);
    H5Dclose(dataset);
    H5Sclose(space);
  }

  Hdf5Reader reopen() {
    H5Fclose(file);
    return Hdf5Reader(Bytes::from_file(folder / "f.h5"));
  }

  std::string refusal() {
    return message_of<Error>([&] { reopen().describe("x"); });
  }

  testing::TemporaryFolder folder;
  hid_t file = H5Fcreate((folder / "f.h5").c_str(), H5F_ACC_EXCL, H5P_DEFAULT, H5P_DEFAULT);
  hid_t storage = H5Pcreate(H5P_DATASET_CREATE);
};

TEST_F(ForeignHdf5, VariableLengthStringsAreRead) {
  const char* names[] = {"dense", "schicht_\xc3\xa4"};
  const hsize_t count = 2;
  const hid_t type = H5Tcopy(H5T_C_S1);
  H5Tset_size(type, H5T_VARIABLE);
  H5Tset_cset(type, H5T_CSET_UTF8);
  const hid_t space = H5Screate_simple(1, &count, nullptr);
  const hid_t attribute = H5Acreate2(file, "names", type, space, H5P_DEFAULT, H5P_DEFAULT);
  H5Awrite(attribute, type, names);
  H5Aclose(attribute);
  H5Sclose(space);
  H5Tclose(type);
  EXPECT_THAT(*reopen().strings("", "names"), ElementsAre(names[0], names[1]));
}

TEST_F(ForeignHdf5, CompressedBigEndianShortsAreWidened) {
  const hsize_t chunk = 2;
  H5Pset_chunk(storage, 1, &chunk);
  H5Pset_deflate(storage, 4);
  const std::uint8_t values[] = {0xff, 0xfe, 0x01, 0x00, 0x00, 0x03};
  add_dataset(H5T_STD_I16BE, 3, values);
  EXPECT_THAT(read<std::int32_t>(reopen(), "x"), ElementsAre(-2, 256, 3));
}

TEST_F(ForeignHdf5, SoftLinksAreRefused) {
  H5Lcreate_soft("/y", file, "x", H5P_DEFAULT, H5P_DEFAULT);
  EXPECT_THAT(refusal(), HasSubstr("\"x\" is a soft or external link"));
}

TEST_F(ForeignHdf5, ExternalLinksAreRefused) {
  H5Lcreate_external((folder / "other.h5").c_str(), "/y", file, "x", H5P_DEFAULT, H5P_DEFAULT);
  EXPECT_THAT(refusal(), HasSubstr("\"x\" is a soft or external link"));
}

TEST_F(ForeignHdf5, ExternalStorageIsRefused) {
  H5Pset_external(storage, folder.write("raw", "1234").c_str(), 0, 4);
  add_dataset(H5T_STD_U8LE, 4, nullptr);
  EXPECT_THAT(refusal(), HasSubstr("external storage"));
}

TEST_F(ForeignHdf5, VirtualDatasetsAreRefused) {
  const hsize_t length = 4;
  const hid_t space = H5Screate_simple(1, &length, nullptr);
  H5Pset_virtual(storage, space, (folder / "other.h5").c_str(), "y", space);
  H5Sclose(space);
  add_dataset(H5T_STD_U8LE, length, nullptr);
  EXPECT_THAT(refusal(), HasSubstr("virtual dataset"));
}

TEST_F(ForeignHdf5, PluginFiltersAreRefused) {
  const hsize_t chunk = 4;
  H5Pset_chunk(storage, 1, &chunk);
  H5Pset_filter(storage, 32000, H5Z_FLAG_OPTIONAL, 0, nullptr);
  add_dataset(H5T_STD_U8LE, 4, "1234");
  EXPECT_THAT(refusal(), HasSubstr("filter 32000"));
}

TEST_F(ForeignHdf5, UnwrittenTerabytesAreRefused) {
  add_dataset(H5T_IEEE_F32LE, hsize_t{1} << 40, nullptr);
  EXPECT_THAT(refusal(), HasSubstr("declares 4398046511104 bytes"));
}

TEST_F(ForeignHdf5, UnwrittenChunksAreRefused) {
  const hsize_t chunk = 4;
  H5Pset_chunk(storage, 1, &chunk);
  add_dataset(H5T_IEEE_F32LE, 8, nullptr);
  EXPECT_THAT(refusal(), HasSubstr("never fully written"));
}

TEST_F(ForeignHdf5, ACycleOfGroupsIsWalkedOnce) {
  H5Gclose(H5Gcreate2(file, "a", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
  H5Lcreate_hard(file, "a", file, "a/again", H5P_DEFAULT, H5P_DEFAULT);
  EXPECT_EQ(reopen().objects().size(), 3);
}

TEST_F(ForeignHdf5, DeepNestingIsRefused) {
  for (std::string path = "g"; path.size() < 2 * kMaxHdf5Depth + 2; path += "/g") {
    H5Gclose(H5Gcreate2(file, path.c_str(), H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
  }
  EXPECT_THAT(refusal(), HasSubstr("nest deeper"));
}

}  // namespace
}  // namespace cornu::io
