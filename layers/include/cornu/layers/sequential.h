#pragma once

#include <memory>
#include <span>
#include <vector>

#include "cornu/layers/network.h"

namespace cornu {
namespace detail {
struct CallRules;
struct SequentialReader;
}  // namespace detail

/// One item in the list that makes a `Sequential`: a layer, or first of all an `input`.
class SequentialItem {
 public:
  /// A layer.
  template <typename T>
  SequentialItem(const Ref<T>& layer) : layer_(layer) {}
  /// A result of `input`.
  SequentialItem(Tensor input) : input_(std::move(input)) {}

 private:
  friend class Sequential;
  friend struct detail::SequentialReader;

  Ref<Layer> layer_;
  Tensor input_;
  std::shared_ptr<const detail::CallRules> rules_;  ///< Null for the defaults.
};

/// Layers that each take the output of the one before.
///
///     auto net = make<Sequential>({input({784}),
///                                  make<Dense>({.units = 128, .activation = "relu"}),
///                                  make<Dense>({.units = 10})});
///
/// With an `input` it is built at once, and without one at its first call.
class Sequential : public Network {
 public:
  /// What `make` takes in braces.
  using Options = std::vector<SequentialItem>;

  /// Holds `items`, in order.
  explicit Sequential(const Options& items = {}, const LayerOptions& common = {});

  /// Appends a layer, or gives an empty one its input.
  void add(const SequentialItem& item);

  /// Its layers, without one for the input.
  std::vector<Ref<Layer>> layers() const override;
  /// Keras's config of a sequential model.
  Config get_config() const override;

 private:
  void build(const Tree& inputs) override;
  Ref<Layer> clone_structure(detail::Cloner& cloner) const override;
  Tree conform(const Tree& inputs) const override;

  void append(const SequentialItem& item);
  void connect(const Tree& inputs);
  void connect_if_possible();
  void extend();
  Tree apply(std::span<const SequentialItem> items, Tree x) const;
  void end_at(const Tree& outputs);

  Tensor declared_input_;
  std::vector<SequentialItem> sequence_;
};

}  // namespace cornu
