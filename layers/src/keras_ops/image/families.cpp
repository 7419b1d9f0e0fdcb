#include "keras_ops/image/families.h"

#include "core/checks.h"
#include "cornu/framework/ops.h"

namespace cornu::detail {
namespace {

std::string data_format_of(OpArguments& in) {
  return in.setting<std::string>("data_format", "channels_last");
}

}  // namespace

Tensor image_batch(OpArguments& in, const Tensor& x, int axes) {
  if (x.rank() != axes + 1 && x.rank() != axes + 2) {
    // Code that is written for Keras looks for the first words.
    throw ShapeError("Invalid images rank: expected rank ", axes + 1, " for one image or ",
                     axes + 2, " for a batch, found shape ", x.shape());
  }
  return to_channels_last(x.rank() == axes + 1 ? expand_dims(x, 0) : x, data_format_of(in));
}

Tensor as_image_batch(OpArguments& in, const Tensor& x,
                      FunctionRef<Tensor(const Tensor&)> transform, int axes) {
  Tensor y = transform(image_batch(in, x, axes));
  if (is_channels_first(data_format_of(in))) y = moveaxis(y, axes + 1, 1);
  return x.rank() == axes + 1 ? squeeze(y, 0) : y;
}

Tensor in_dtype_of_images(const Tensor& y, const Tensor& x) {
  return cast(is_floating(y.dtype()) && !is_floating(x.dtype()) ? round(y) : y, x.dtype());
}

OpClass image_op(std::string_view name, std::string_view signature,
                 Tensor (*transform)(OpArguments& in, const Tensor& images)) {
  return {kImage, name, signature, [transform](OpArguments& in) {
            return as_image_batch(in, in.tensor("images"), [&](const Tensor& images) {
              return in_dtype_of_images(transform(in, images), images);
            });
          }};
}

void add_image_ops(OpTable& table) {
  add_image_patches(table);
  add_image_pixels(table);
  add_image_warps(table);
}

}  // namespace cornu::detail
