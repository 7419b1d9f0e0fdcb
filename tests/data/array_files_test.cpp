#include <zlib.h>

#include "cornu/data/idx.h"
#include "cornu/data/numpy.h"
#include "cornu/framework/ops.h"
#include "cornu/framework/ops/complex.h"
#include "cornu/framework/threads.h"
#include "support/files.h"

namespace cornu::testing {
namespace {

using namespace std::string_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::string npy(const std::string& header, const std::string& values) {
  return "\x93NUMPY\x01\x00"s + static_cast<char>(header.size()) + '\0' + header + values;
}

// Two images of 1 by 2 pixels, and their labels.
const std::string kImages = "\0\0\x08\x03\0\0\0\x02\0\0\0\x01\0\0\0\x02\x01\x02\x03\xff"s;
const std::string kLabels = "\0\0\x08\x01\0\0\0\x02\x07\x09"s;

void write_gzip(const std::string& path, const std::string& content) {
  gzFile file = gzopen(path.c_str(), "wb");
  gzwrite(file, content.data(), content.size());
  gzclose(file);
}

TEST(NumpyFiles, ALargeArrayArrivesWholeFromSeveralThreads) {
  const TemporaryFolder folder;
  const Tensor numbers = arange(3'500'001);
  save_npz(folder / "large.npz", Tree::dict({{"x", numbers}}));
  set_thread_count(3);
  const Tensor loaded = load_npz(folder / "large.npz")["x"];
  set_thread_count(0);
  EXPECT_TRUE(all(equal(loaded, numbers)).item<bool>());
}

TEST(NumpyFiles, EveryWayOfStoringAnArrayGivesTheSameValues) {
  const Tree arrays = load_npz("fixtures/arrays.npz");
  const std::pair<const char*, DType> stored[] = {
      {"float32", DType::float32}, {"float64", DType::float64},
      {"float16", DType::float16}, {"big_endian", DType::float32},
      {"fortran", DType::float32}, {"fortran_big_endian", DType::int64},
      {"int8", DType::int32},      {"uint16", DType::int32},
      {"uint64", DType::int64},    {"uint8", DType::uint8}};
  for (const auto& [key, dtype] : stored) {
    const Tensor array = arrays[key];
    EXPECT_EQ(array.spec(), (TensorSpec{{2, 3, 4}, dtype})) << key;
    EXPECT_EQ(array.to_vector(), arange(24).to_vector()) << key;
  }
  EXPECT_EQ(arrays["scalar"].tensor().shape(), Shape());
  EXPECT_EQ(arrays["empty"].tensor().shape(), Shape({0, 3}));
  EXPECT_THAT(arrays["bool"].tensor().to_vector(), ElementsAre(1, 0));
}

TEST(NumpyFiles, ArchivesRoundTrip) {
  const TemporaryFolder folder;
  const Tensor values = tensor({{1.5, -2.0}});
  save_npz(folder / "a.npz",
           Tree::dict({{"z", values}, {"a", cast(values, DType::bfloat16)}, {"n", tensor(7)}}));
  const Tree loaded = load_npz(folder / "a.npz");
  EXPECT_EQ(describe(loaded), "{z: float32 (1, 2), a: float32 (1, 2), n: int32 ()}");
  EXPECT_THAT(loaded["a"].tensor().to_vector(), ElementsAre(1.5, -2));

  save_npz(folder / "b.npz", Tree::dict({{"n", tensor({-300, 7}, DType::int16)}}));
  EXPECT_THAT(load_npz(folder / "b.npz")["n"].tensor().to_vector(), ElementsAre(-300, 7));
  const Tensor z = complex(values, 3);
  save_npz(folder / "c.npz", Tree::dict({{"z", z}}));
  EXPECT_THAT(view_as_real(load_npz(folder / "c.npz")["z"]).to_vector(),
              ElementsAre(1.5, 3, -2, 3));
}

TEST(NumpyFiles, BadFilesAreRefusedForTheirReason) {
  const TemporaryFolder folder;
  const auto header = [](const std::string& descr, const std::string& shape) {
    return "{'descr': " + descr + ", 'fortran_order': False, 'shape': " + shape + "}";
  };
  const std::pair<std::string, const char*> cases[] = {
      {npy(header("'|u1'", "(3,)"), "ab"), "cut off"},
      {npy(header("'|u1'", "(1,)"), "ab"), "2 follow"},
      {npy(header("'<f4'", "(1000000, 1000000)"), ""), "cut off"},
      {npy(header("'<f8'", "(4611686018427387904, 4)"), ""), "impossible shape"},
      {npy(header("'|O'", "(1,)"), "pickle"), "Save it as numbers"},
      {npy(header("'<U3'", "(1,)"), "abc"), "Save it as numbers"},
      {npy(header("[('a', '<f4')]", "(1,)"), "abcd"), "Save it as numbers"},
      {npy(header("'<u8'", "(1,)"), std::string(8, '\xff')), "too large for int64"},
      {npy("{'descr': '|u1'}", ""), "header is damaged"},
      {"1,2,3\n", "not a NumPy array"},
  };
  for (const auto& [content, reason] : cases) {
    const std::string path = folder.write("bad.npy", content);
    EXPECT_THAT(message_of<FileError>([&] { load_npy(path); }), HasSubstr(reason));
  }
}

TEST(IdxFiles, AFolderMayMixPlainAndGzippedFiles) {
  const TemporaryFolder folder;
  write_gzip(folder / "t10k-images-idx3-ubyte.gz", kImages);
  folder.write("t10k-labels.idx1-ubyte", kLabels);
  const auto [images, labels] = load_idx_folder(folder.path(), IdxPart::test);
  EXPECT_EQ(images.spec(), (TensorSpec{{2, 1, 2}, DType::uint8}));
  EXPECT_THAT(images.to_vector(), ElementsAre(1, 2, 3, 255));
  EXPECT_THAT(labels.to_vector(), ElementsAre(7, 9));
  EXPECT_THAT(message_of<FileError>([&] { load_idx_folder(folder.path(), IdxPart::train); }),
              HasSubstr("train-images"));

  folder.write("t10k-labels.idx1-ubyte", "\0\0\x08\x01\0\0\0\x01\x07"s);
  EXPECT_THAT(message_of<FileError>([&] { load_idx_folder(folder.path(), IdxPart::test); }),
              HasSubstr("one label for each image"));
}

TEST(IdxFiles, WideNumbersAreBigEndian) {
  const TemporaryFolder folder;
  EXPECT_EQ(load_idx(folder.write("f", "\0\0\x0d\x01\0\0\0\x01\xbf\xc0\0\0"s)).item(), -1.5);
  EXPECT_EQ(load_idx(folder.write("s", "\0\0\x0b\x01\0\0\0\x01\xff\xfe"s)).item(), -2);
}

TEST(ArrayFiles, EveryCutIsRefused) {
  const TemporaryFolder folder;
  write_gzip(folder / "packed", kImages);
  for (const std::string& whole : {kImages, read_file(folder / "packed")}) {
    for (std::size_t size = 0; size < whole.size(); ++size) {
      EXPECT_THROW(load_idx(folder.write("cut", whole.substr(0, size))), FileError) << size;
    }
  }
  const std::string whole = npy("{'descr': '<i2', 'fortran_order': True, 'shape': (2, 1)}", "abcd");
  EXPECT_EQ(load_npy(folder.write("whole", whole)).size(), 2);
  for (std::size_t size = 0; size < whole.size(); ++size) {
    EXPECT_THROW(load_npy(folder.write("cut", whole.substr(0, size))), FileError) << size;
  }
}

}  // namespace
}  // namespace cornu::testing
