#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "gpu/backend.h"

namespace cornu::detail::gpu {

/// An array that a step works on, wherever it will be when the kernel runs.
struct Array {
  enum class Kind : std::uint8_t { input, output, scratch, fault };

  Kind kind;
  std::size_t index;  ///< A position among the inputs or outputs, or an offset into the scratch.
  DType dtype;

  /// Not for the fault record.
  void* in(const Buffers& buffers) const;
};

using Arrays = std::vector<Array>;

/// How many threads work on one item of a generated kernel.
enum class Team : std::uint8_t { thread = 1, warp = 32 };

/// Puts the `Kernel` of one op together, from launches and calls of the libraries.
class KernelBuilder {
 public:
  using Step = std::function<void(const Buffers&)>;

  KernelBuilder(Gpu& gpu, const Signature& signature) : gpu_(gpu), signature_(signature) {}

  Gpu& gpu() const { return gpu_; }
  const Signature& signature() const { return signature_; }

  Array input(std::size_t index) const;
  Array output(std::size_t index = 0) const;
  Arrays inputs() const;
  Array scratch(std::int64_t count, DType dtype);
  static Array fault() { return {Array::Kind::fault, 0, DType::int64}; }

  /// Adds a kernel that runs the statements of `body` for each `item` below `items`. They see the
  /// `arrays` as the typed pointers p0, p1 and so on, and all that is in the folder device/.
  void launch(std::int64_t items, Team team, const Arrays& arrays, const std::string& body);

  /// The same for a body that is one call, whose last arguments are the `arrays`. `opening` is its
  /// text up to those, such as "softmax<10>(item".
  void call(std::int64_t items, Team team, const Arrays& arrays, std::string opening);

  /// Adds a copy of input 0 to output 0, which may then be the same memory.
  void start_from_input();

  void add(Step step) { steps_.push_back(std::move(step)); }
  /// Takes back the last step.
  Step take_last();

  void permit(InPlace pair) { kernel_.in_place.push_back(pair); }
  void count_flops(double flops) { kernel_.flops = flops; }

  Kernel kernel() &&;

 private:
  Gpu& gpu_;
  const Signature& signature_;
  std::vector<Step> steps_;
  Kernel kernel_;
};

/// The `numbers` with commas between them.
std::string listed(std::initializer_list<std::int64_t> numbers);

}  // namespace cornu::detail::gpu
