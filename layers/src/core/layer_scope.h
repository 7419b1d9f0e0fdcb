#pragma once

#include <cstdint>

namespace cornu::detail {

/// An entry in this thread's stack of running work: calls, constructors, `clone` and so on.
///
/// Each kind of work runs a user's code, which calls back into the library without a parameter for
/// context: a user's `call(x)` invokes sublayers, for instance. Only what must cross such code
/// belongs in a scope. All else is passed as an argument.
class LayerScope {
 public:
  /// One for each subclass, which names it as its `kKind`.
  enum class Kind : std::uint8_t {
    call,               ///< From a call to `argument()`, `add_loss()` and the calls within it.
    tracking,           ///< From the outermost call to those within it, to find untracked weights.
    construction,       ///< From `make`, past a subclass's constructor, to that of `Layer`.
    clone,              ///< From `clone` to `add(name, layer)` in a constructor or `build`.
    skip_initializers,  ///< From loading to `add_weight` in a constructor or `build`.
    serialization,      ///< From `serialize_layer`, past `get_config`, to the layers within.
    deserialization,    ///< From `deserialize_layer`, past a `LayerFactory`, to the layers within.
  };

  LayerScope(const LayerScope&) = delete;
  LayerScope& operator=(const LayerScope&) = delete;

  /// This thread's innermost scope of the class `Scope`; null if there is none.
  template <typename Scope>
  static Scope* innermost() {
    return static_cast<Scope*>(find(Scope::kKind, top()));
  }

 protected:
  /// Pushes this scope on the stack.
  explicit LayerScope(Kind kind);
  /// Pops it.
  ~LayerScope();

  /// The innermost scope of the class `Scope` around this one; null if there is none.
  template <typename Scope>
  Scope* enclosing() const {
    return static_cast<Scope*>(find(Scope::kKind, outer_));
  }

 private:
  static LayerScope*& top();
  static LayerScope* find(Kind kind, LayerScope* from);

  const Kind kind_;
  LayerScope* const outer_;
};

}  // namespace cornu::detail
