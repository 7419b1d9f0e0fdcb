// Indexing of channels-last images, and the uneven padding that cuDNN lacks.

namespace cornu {

struct Position {
  int64 image;
  int64 z;
  int64 y;
  int64 x;
  int64 channel;
};

/// The sizes of one image in a batch.
struct Images {
  int64 depth;
  int64 height;
  int64 width;
  int64 channels;

  Position position(int64 index) const {
    const int64 pixel = index / channels;
    return {pixel / (depth * height * width), pixel / (height * width) % depth,
            pixel / width % height, pixel % width, index % channels};
  }

  int64 index(const Position& at) const {
    return (((at.image * depth + at.z) * height + at.y) * width + at.x) * channels + at.channel;
  }

  bool holds(const Position& at) const {
    return at.z >= 0 && at.z < depth && at.y >= 0 && at.y < height && at.x >= 0 && at.x < width;
  }
};

/// Copies images into others of another size, shifted by (z, y, x), and fills the rest with zeros.
template <typename T>
void pad_or_crop(int64 item, Images from, Images to, int64 z, int64 y, int64 x, const T* input,
                 T* output) {
  const Position at = to.position(item);
  const Position source = {at.image, at.z - z, at.y - y, at.x - x, at.channel};
  output[item] = from.holds(source) ? input[from.index(source)] : T();
}

}  // namespace cornu
