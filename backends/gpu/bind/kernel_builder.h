#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "gpu/backend.h"

namespace cornu::detail::gpu {

/// Names a buffer at binding time. Its address is known only when the kernel runs.
struct Array {
  enum class Kind : std::uint8_t { input, output, scratch, device_error };

  Kind kind;
  std::size_t index;  ///< A position among the inputs or outputs, or an offset into the scratch.
  DType dtype;

  /// Its address in one run. Not for `Kind::device_error`.
  void* in(const Buffers& buffers) const;
};

using Arrays = std::vector<Array>;

/// How many threads work on one item of a generated kernel.
enum class ThreadGroup : std::uint8_t { thread = 1, warp = 32 };

/// Builds the `Kernel` of one op as a list of steps, each a launch or a call of cuBLAS or cuDNN.
class KernelBuilder {
 public:
  using Step = std::function<void(const Buffers&)>;

  KernelBuilder(Gpu& gpu, const Signature& signature) : gpu_(gpu), signature_(signature) {}

  Gpu& gpu() const { return gpu_; }
  const Signature& signature() const { return signature_; }

  Array input(std::size_t index) const;
  Array output(std::size_t index = 0) const;
  Arrays inputs() const;
  /// Reserves a temporary array.
  Array scratch(std::int64_t count, DType dtype);
  /// Where a kernel reports a bad index or label.
  static Array device_error() { return {Array::Kind::device_error, 0, DType::int64}; }

  /// Adds a kernel that runs the statements of `body` for each `item` below `items`. They see the
  /// `arrays` as the typed pointers p0, p1 and so on, and all that is in the folder device/.
  void launch(std::int64_t items, ThreadGroup threads, const Arrays& arrays,
              const std::string& body);

  /// The same for a body that is one call, whose last arguments are the `arrays`. `opening` is the
  /// call's text before those, such as "softmax<10>(item".
  void call(std::int64_t items, ThreadGroup threads, const Arrays& arrays, std::string opening);

  /// Adds a copy of input 0 to output 0, which is skipped if they are the same memory.
  void copy_input_to_output();

  /// Adds a step of any other kind.
  void add(Step step) { steps_.push_back(std::move(step)); }
  /// Removes the last step and returns it.
  Step pop_step();

  /// Adds to `Kernel::in_place`.
  void allow_in_place(InPlace pair) { kernel_.in_place.push_back(pair); }
  void count_flops(double flops) { kernel_.flops = flops; }

  /// The kernel that runs all steps in order.
  Kernel build() &&;

 private:
  Gpu& gpu_;
  const Signature& signature_;
  std::vector<Step> steps_;
  Kernel kernel_;
};

/// The `numbers` with commas between them.
std::string comma_separated(std::initializer_list<std::int64_t> numbers);

}  // namespace cornu::detail::gpu
