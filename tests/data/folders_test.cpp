#include "cornu/data/folders.h"

#include "cornu/data/array_file.h"
#include "cornu/data/numpy.h"
#include "cornu/framework/ops.h"
#include "support/files.h"

namespace cornu::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::FloatNear;
using ::testing::HasSubstr;
using ::testing::Pointwise;

TEST(Pictures, EveryWayOfStoringOneGivesTheSamePixels) {
  const Tensor squares = repeat(repeat(tensor({{0, 51, 102}, {153, 204, 255}}), 8, 0), 8, 1);
  const LabelledFiles files = list_images("fixtures/pictures");
  ASSERT_EQ(files.paths.size(), 18);
  for (const std::string& path : files.paths) {
    SCOPED_TRACE(path);
    EXPECT_EQ(describe_image(path).width, 24);
    for (const int channels : {1, 3}) {
      const Tensor pixels = load_image(path, {.channels = channels});
      ASSERT_EQ(pixels.spec(), (TensorSpec{{16, 24, channels}, DType::uint8}));
      EXPECT_THAT(pixels.to_vector(),
                  Pointwise(FloatNear(path.ends_with(".png") ? 0 : 1),
                            repeat(expand_dims(squares, 2), channels, 2).to_vector()));
    }
    const Tensor small = load_image(path, {.height = 4, .width = 6, .channels = 1});
    EXPECT_EQ(small[0][0].item(), 0);
    EXPECT_EQ(small[3][5].item(), 255);
  }
}

TEST(Pictures, OneThatIsCutOffIsRefused) {
  const TemporaryFolder folder;
  for (const std::string name : {"rgb.png", "grey.jpg", "progressive.JPEG"}) {
    const std::string whole = read_file("fixtures/pictures/" + name);
    for (std::size_t size = 0; size + 2 < whole.size(); size += 7) {
      const std::string path = folder.write(name, whole.substr(0, size));
      EXPECT_THAT(message_of<FileError>([&] { load_image(path); }), HasSubstr(name)) << size;
    }
  }
}

TEST(Pictures, DamagedExifDataSpoilNothingButTheOrientation) {
  const TemporaryFolder folder;
  const std::string whole = read_file("fixtures/pictures/turned_6.jpg");
  const std::size_t tiff_header = whole.find("Exif") + 6;
  constexpr std::size_t kExifSize = 26;  // A header, and a directory with one entry.
  for (std::size_t at = tiff_header; at < tiff_header + kExifSize; ++at) {
    std::string damaged = whole;
    damaged[at] = static_cast<char>(~damaged[at]);
    EXPECT_THAT(load_image(folder.write("damaged.jpg", damaged)).shape(),
                ::testing::AnyOf(Shape{16, 24, 3}, Shape{24, 16, 3}))
        << at;
  }
}

TEST(Folders, HaveAClassForEachSubfolderWithSamples) {
  const TemporaryFolder folder;
  for (const char* name : {"dogs/old", "cats", "empty", ".git", "__MACOSX"})
    fs::create_directories(folder / name);
  for (const char* name : {"dogs/old/b.PNG", "cats/a.png", "cats/._a.png", ".git/c.png",
                           "__MACOSX/d.png", "loose.png", "cats/notes.txt"}) {
    fs::copy_file("fixtures/pictures/rgb.png", folder / name);
  }
  fs::create_directory_symlink(folder.path(), folder / "cats/loop");
  const LabelledFiles files = list_images(folder.path() + '/');
  EXPECT_THAT(files.class_names, ElementsAre("cats", "dogs"));
  EXPECT_THAT(files.labels, ElementsAre(0, 1, -1));
  EXPECT_THAT(files.strays, ElementsAre(folder / "cats/notes.txt"));

  const Tree batch = *image_dataset(files, {.height = 5, .width = 7}).batch(8).iterator()->next();
  EXPECT_EQ(batch[0].tensor().shape(), Shape({2, 5, 7, 3}));
  EXPECT_THAT(batch[1].tensor().to_vector(), ElementsAre(0, 1));
}

TEST(ArrayFiles, GiveAnyRowsOfAnArchive) {
  const TemporaryFolder folder;
  const std::string path = folder / "a.npz";
  save_npz(path, Tree::dict({{"y", arange(4)}, {"x", reshape(arange(24), {4, 3, 2})}}));
  EXPECT_THAT(ArrayFile::npz_names(path), ElementsAre("y", "x"));
  EXPECT_EQ(ArrayFile::npz(path, "x").rows(2, 2).to_vector(), arange(12, 24).to_vector());
  EXPECT_THROW(ArrayFile::npz(path, "z"), FileError);

  const Tree whole = load_npz("fixtures/arrays.npz");
  for (const std::string& name : whole.keys()) {
    const Tensor array = whole[name];
    if (array.rank() == 0) continue;
    EXPECT_EQ(ArrayFile::npz("fixtures/arrays.npz", name).rows(0, array.dim(0)).to_vector(),
              array.to_vector());
  }
}

TEST(ArrayFiles, GiveAnyRowsOfAnHdf5Dataset) {
  const std::vector<std::string> names = ArrayFile::hdf5_names("fixtures/arrays.h5");
  ASSERT_THAT(names, ElementsAre("group/big_endian", "packed", "plain"));
  for (const std::string& name : names) {
    const ArrayFile array = ArrayFile::hdf5("fixtures/arrays.h5", name);
    EXPECT_EQ(array.spec().shape, Shape({4, 3, 2}));
    EXPECT_EQ(array.rows(2, 2).to_vector(), arange(12, 24).to_vector()) << name;
    const Tree second = *ArrayFile::zip({array}).skip(1).iterator()->next();
    EXPECT_EQ(second[0].tensor().to_vector(), arange(6, 12).to_vector()) << name;
    EXPECT_THROW(array.rows(3, 2), ValueError);
  }
}

}  // namespace
}  // namespace cornu::testing
