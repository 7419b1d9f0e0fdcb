#pragma once

#include <cstdint>
#include <string>

#include "cornu/framework/tensor.h"

// Moving patches of pixels into the channels, and back. The dtype stays. A single number among the
// options stands for every spatial axis.

namespace cornu {

/// Options of `extract_patches` and `reconstruct_patches`.
struct PatchOptions {
  Ints strides = {};              ///< The step between patches; their size if empty.
  std::string padding = "valid";  ///< "valid", or "same" for zeros around the image.
  Ints dilation_rate = 1;         ///< The step between a patch's pixels.
};

/// The patches of (batch, 1 to 3 spatial axes, channels), as (batch, grid..., pixels * channels).
Tensor extract_patches(const Tensor& x, const Ints& size, const PatchOptions& options = {});

/// The inverse of `extract_patches`. `output_size` may be empty for "valid" padding. Where patches
/// overlap, `reduction` takes their "mean" or "sum".
Tensor reconstruct_patches(const Tensor& patches, const Ints& size, const Ints& output_size = {},
                           const PatchOptions& options = {}, const std::string& reduction = "mean");

/// Options of `unfold` and `fold`.
struct FoldOptions {
  Ints dilation = 1;  ///< The step between a block's pixels.
  Ints padding = 0;   ///< The zeros on both sides.
  Ints stride = 1;    ///< The step between blocks.
};

/// The blocks of (batch, channels, height, width), as (batch, channels * pixels, blocks). As in
/// Keras and PyTorch, the channels come first here.
Tensor unfold(const Tensor& x, const Ints& kernel_size, const FoldOptions& options = {});

/// The transpose of `unfold`: adds the blocks up into images of `output_size`.
Tensor fold(const Tensor& x, const Ints& output_size, const Ints& kernel_size,
            const FoldOptions& options = {});

/// Moves each square of pixels of (batch, height, width, channels) into the channels.
Tensor space_to_depth(const Tensor& x, std::int64_t block_size);

/// The inverse of `space_to_depth`.
Tensor depth_to_space(const Tensor& x, std::int64_t block_size);

}  // namespace cornu
