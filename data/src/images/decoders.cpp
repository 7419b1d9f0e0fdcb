// libpng and libjpeg report a fault by a long jump. So each decoder keeps all that has a destructor
// in its members, and makes its calls from functions that own nothing.

#include "images/decoders.h"

#include <libexif/exif-data.h>

#include <algorithm>
#include <array>
#include <csetjmp>
#include <cstdio>
#include <cstring>
#include <memory>
#include <string>

// clang-format off: each of libjpeg's headers needs what stands before it.
#include <jpeglib.h>
#include <jerror.h>
#include <png.h>
// clang-format on

#include "cornu/io/error.h"
#include "cornu/io/sniff.h"

namespace cornu::detail {
namespace {

using ByteSpan = std::span<const std::uint8_t>;

constexpr std::int64_t kMaxPixels = 250'000'000;
// What precedes EXIF data in a JPEG marker. libexif wants it, and PNG leaves it out.
constexpr std::string_view kExifHeader("Exif\0\0", 6);

ByteSpan unsigned_bytes(const io::Bytes& file) {
  return {reinterpret_cast<const std::uint8_t*>(file.data()), file.size()};
}

[[noreturn]] void throw_damaged(const io::Bytes& file, const char* reason) {
  throw io::Error(file.name(),
                  std::string("the picture is damaged (") + reason + "). Replace or remove it.");
}

void check_pixel_count(const io::Bytes& file, const DecodedImage& image) {
  if (image.height * image.width <= kMaxPixels) return;
  throw io::Error(file.name(),
                  "it has more than the limit of " + std::to_string(kMaxPixels) + " pixels.");
}

/// The orientation, from 1 to 8, in EXIF data that start with `kExifHeader`; 1 if they have none.
int exif_orientation(std::string_view data) {
  const std::unique_ptr<ExifData, decltype(&exif_data_unref)> exif(
      exif_data_new_from_data(reinterpret_cast<const unsigned char*>(data.data()), data.size()),
      exif_data_unref);
  if (!exif) throw std::bad_alloc();
  const ExifEntry* entry = exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
  if (entry == nullptr || entry->size < sizeof(ExifShort)) return 1;
  const int orientation = exif_get_short(entry->data, exif_data_get_byte_order(exif.get()));
  return orientation >= 1 && orientation <= 8 ? orientation : 1;
}

/// Turns pixels of four bytes into three, in place, by `mix(channel, fourth)`.
template <typename Mix>
void blend_fourth_channel(std::vector<std::uint8_t>& pixels, Mix mix) {
  const std::size_t count = pixels.size() / 4;
  for (std::size_t i = 0; i < count; ++i) {
    const int fourth = pixels[4 * i + 3];
    for (std::size_t c = 0; c < 3; ++c) {
      pixels[3 * i + c] = static_cast<std::uint8_t>(mix(pixels[4 * i + c], fourth));
    }
  }
  pixels.resize(3 * count);
}

/// Turns RGB into grey, in place. Pillow, which `load_img` calls, rounds its weights to 16 bits.
void make_grey(std::vector<std::uint8_t>& pixels, ImageRecipe recipe) {
  const std::size_t count = pixels.size() / 3;
  for (std::size_t i = 0; i < count; ++i) {
    const std::uint8_t* const rgb = &pixels[3 * i];
    pixels[i] = recipe == ImageRecipe::load_img
                    ? (19595 * rgb[0] + 38470 * rgb[1] + 7471 * rgb[2] + 32768) >> 16
                    : (299 * rgb[0] + 587 * rgb[1] + 114 * rgb[2] + 500) / 1000;
  }
  pixels.resize(count);
}

class PngDecoder {
 public:
  explicit PngDecoder(const io::Bytes& file) : file_(file), rest_(unsigned_bytes(file)) {}
  PngDecoder(const PngDecoder&) = delete;
  PngDecoder& operator=(const PngDecoder&) = delete;
  ~PngDecoder() { png_destroy_read_struct(&png_, &info_, nullptr); }

  DecodedImage decode(const DecodeOptions& options) {
    png_ =
        png_create_read_struct(PNG_LIBPNG_VER_STRING, this, fail, [](png_structp, const char*) {});
    info_ = png_create_info_struct(png_);
    if (info_ == nullptr) throw std::bad_alloc();
    if (setjmp(png_jmpbuf(png_)) != 0) throw_damaged(file_, reason_.data());
    png_set_read_fn(png_, this, read);
    png_read_info(png_, info_);
    image_.height = png_get_image_height(png_, info_);
    image_.width = png_get_image_width(png_, info_);
    image_.is_grey = (png_get_color_type(png_, info_) & PNG_COLOR_MASK_COLOR) == 0;
    check_pixel_count(file_, image_);
    if (!options.header_only) read_pixels(options);
    png_uint_32 size = 0;
    png_bytep exif = nullptr;
    if (png_get_eXIf_1(png_, info_, &size, &exif) != 0) {
      image_.orientation = exif_orientation(std::string(kExifHeader).append(exif, exif + size));
    }
    return std::move(image_);
  }

 private:
  static void fail(png_structp png, const char* message) {
    auto& reason = static_cast<PngDecoder*>(png_get_error_ptr(png))->reason_;
    std::snprintf(reason.data(), reason.size(), "%s", message);
    png_longjmp(png, 1);
  }

  static void read(png_structp png, png_bytep target, std::size_t size) {
    ByteSpan& rest = static_cast<PngDecoder*>(png_get_io_ptr(png))->rest_;
    if (size > rest.size()) png_error(png, "it is cut off");
    std::memcpy(target, rest.data(), size);
    rest = rest.subspan(size);
  }

  void choose_conversions(const DecodeOptions& options) {
    png_set_expand(png_);
    if (options.recipe != ImageRecipe::viewer) png_set_strip_alpha(png_);
    image_.has_16_bits = options.recipe == ImageRecipe::load_img &&
                         png_get_color_type(png_, info_) == PNG_COLOR_TYPE_GRAY &&
                         png_get_bit_depth(png_, info_) == 16;
    if (image_.has_16_bits) {
      png_set_swap(png_);
    } else if (options.recipe == ImageRecipe::viewer) {
      png_set_scale_16(png_);
    } else {
      png_set_strip_16(png_);
    }
    if (options.recipe == ImageRecipe::keras && options.channels == 1 && !image_.is_grey) {
      png_set_rgb_to_gray(png_, PNG_ERROR_ACTION_NONE, 0.299, 0.587);
    }
    if (options.channels == 3 || options.recipe == ImageRecipe::viewer) png_set_gray_to_rgb(png_);
  }

  void read_pixels(const DecodeOptions& options) {
    choose_conversions(options);
    const int passes = png_set_interlace_handling(png_);
    png_read_update_info(png_, info_);
    const std::size_t row_size = png_get_rowbytes(png_, info_);
    image_.pixels.resize(image_.height * row_size);
    for (std::int64_t row = 0; row < passes * image_.height; ++row) {
      png_read_row(png_, &image_.pixels[row % image_.height * row_size], nullptr);
    }
    png_read_end(png_, info_);
    const int channels = png_get_channels(png_, info_);
    if (channels == 4) {
      blend_fourth_channel(image_.pixels, [](int value, int alpha) {
        return 255 - ((255 - value) * alpha + 127) / 255;
      });
    }
    if (channels > 1 && options.channels == 1) make_grey(image_.pixels, options.recipe);
  }

  const io::Bytes& file_;
  ByteSpan rest_;
  png_structp png_ = nullptr;
  png_infop info_ = nullptr;
  std::array<char, 200> reason_ = {};
  DecodedImage image_;
};

class JpegDecoder {
 public:
  explicit JpegDecoder(const io::Bytes& file) : file_(file) {
    jpeg_.err = jpeg_std_error(&errors_);
    jpeg_.client_data = this;
    errors_.error_exit = fail;
    errors_.emit_message = on_message;
  }
  JpegDecoder(const JpegDecoder&) = delete;
  JpegDecoder& operator=(const JpegDecoder&) = delete;
  ~JpegDecoder() { jpeg_destroy_decompress(&jpeg_); }

  DecodedImage decode(const DecodeOptions& options) {
    if (setjmp(on_fault_) != 0) throw_damaged(file_, reason_.data());
    jpeg_create_decompress(&jpeg_);
    jpeg_mem_src(&jpeg_, unsigned_bytes(file_).data(), file_.size());
    jpeg_save_markers(&jpeg_, JPEG_APP0 + 1, 0xffff);
    jpeg_read_header(&jpeg_, TRUE);
    image_.height = jpeg_.image_height;
    image_.width = jpeg_.image_width;
    image_.is_grey = jpeg_.num_components == 1;
    check_pixel_count(file_, image_);
    for (jpeg_saved_marker_ptr marker = jpeg_.marker_list; marker != nullptr;
         marker = marker->next) {
      const std::string_view data(reinterpret_cast<const char*>(marker->data), marker->data_length);
      if (data.starts_with(kExifHeader)) image_.orientation = exif_orientation(data);
    }
    if (!options.header_only) read_pixels(options);
    return std::move(image_);
  }

 private:
  static void fail(j_common_ptr jpeg) {
    JpegDecoder& self = *static_cast<JpegDecoder*>(jpeg->client_data);
    jpeg->err->format_message(jpeg, self.reason_.data());
    std::longjmp(self.on_fault_, 1);
  }

  // libjpeg only warns of lost data, and fills in grey pixels. This makes such a warning an error.
  static void on_message(j_common_ptr jpeg, int level) {
    const int code = jpeg->err->msg_code;
    const bool is_harmless = code == JWRN_EXTRANEOUS_DATA || code == JWRN_JFIF_MAJOR ||
                             code == JWRN_NOT_SEQUENTIAL || code == JWRN_ADOBE_XFORM;
    if (level < 0 && !is_harmless) fail(jpeg);
  }

  void read_pixels(const DecodeOptions& options) {
    const bool is_keras = options.recipe == ImageRecipe::keras;
    const std::int64_t shortest_side = options.shortest_side;
    const bool is_cmyk = jpeg_.num_components == 4;
    jpeg_.out_color_space = is_cmyk ? JCS_CMYK : JCS_RGB;
    if (is_keras) {  // TensorFlow takes the quick inverse DCT, and the stored brightness for grey.
      jpeg_.dct_method = JDCT_IFAST;
      if (options.channels == 1 && !is_cmyk) jpeg_.out_color_space = JCS_GRAYSCALE;
    }
    const std::int64_t side = std::min(image_.height, image_.width);
    while (shortest_side > 0 && jpeg_.scale_denom < 8 &&
           side / jpeg_.scale_denom >= 2 * shortest_side) {
      jpeg_.scale_denom *= 2;
    }
    jpeg_start_decompress(&jpeg_);
    image_.height = jpeg_.output_height;
    image_.width = jpeg_.output_width;
    const std::size_t row_size = image_.width * jpeg_.output_components;
    image_.pixels.resize(image_.height * row_size);
    while (jpeg_.output_scanline < jpeg_.output_height) {
      JSAMPROW row = &image_.pixels[jpeg_.output_scanline * row_size];
      jpeg_read_scanlines(&jpeg_, &row, 1);
    }
    if (is_cmyk) cmyk_to_rgb(is_keras);
    if (jpeg_.output_components > 1 && options.channels == 1) {
      make_grey(image_.pixels, options.recipe);
    }
  }

  // By Adobe's convention 255 is no ink. TensorFlow assumes that only with Adobe's marker, and
  // rounds down.
  void cmyk_to_rgb(bool is_keras) {
    const bool counts_ink = is_keras && jpeg_.saw_Adobe_marker == FALSE;
    blend_fourth_channel(image_.pixels, [=](int value, int black) {
      const int light = counts_ink ? (255 - value) * (255 - black) : value * black;
      return (light + (is_keras ? 0 : 127)) / 255;
    });
  }

  const io::Bytes& file_;
  jpeg_decompress_struct jpeg_ = {};
  jpeg_error_mgr errors_ = {};
  std::jmp_buf on_fault_ = {};
  std::array<char, JMSG_LENGTH_MAX> reason_ = {};
  DecodedImage image_;
};

}  // namespace

DecodedImage decode_image(const io::Bytes& file, const DecodeOptions& options) {
  if (file.text().starts_with("\x89PNG")) return PngDecoder(file).decode(options);
  if (file.text().starts_with("\xff\xd8")) return JpegDecoder(file).decode(options);
  io::sniff(file);
  throw io::Error(file.name(), "this is neither PNG nor JPEG. Convert or remove it.");
}

}  // namespace cornu::detail
