#pragma once

namespace cornu {

/// Lets a GPU round the factors of float32 products and convolutions to TF32, which has 11
/// significant bits, for speed. It holds for what is compiled from then on. It is off at the start,
/// unless the environment variable `CORNU_TF32` is 1.
void allow_tf32(bool allowed);

/// Whether TF32 is allowed.
bool tf32_allowed();

}  // namespace cornu
