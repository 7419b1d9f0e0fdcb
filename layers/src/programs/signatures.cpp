// Finds the recorded call that suits some arguments.

#include "programs/signatures.h"

#include <algorithm>

#include "core/trees.h"
#include "cornu/framework/internal/symbolic.h"
#include "cornu/framework/internal/tensor_body.h"
#include "cornu/framework/ops/array.h"
#include "cornu/framework/options.h"
#include "programs/replay.h"

namespace cornu::detail {
namespace {

TensorSpec spec_in(const Config& description) {
  TensorSpec spec = {.dtype = dtype_named(description["dtype"].string())};
  from_config(description["shape"], spec.shape);
  return spec;
}

/// Collects a program's parameters: each tensor of the arguments, and then its mask if it has one.
struct ParameterBinder {
  /// Whether the arguments may be converted as a functional model converts its inputs.
  bool converts = false;
  std::vector<Tree> parameters = {};

  bool bind(const Config& pattern, const Tree& given) {
    if (const Config* tensor = pattern.find("tensor")) {
      const bool is_wrapped = converts && given.is_list() && given.size() == 1;
      const Tree& only = is_wrapped ? given[0] : given;
      return only.is_tensor() && bind_tensor(*tensor, only.tensor());
    }
    if (const Config* dict = pattern.find("dict")) return bind_entries(dict->entries(), given);
    if (!pattern.is_list()) return given.same_structure(placeholders_of_pattern(pattern));
    const std::size_t count = pattern.items().size();
    if (converts && count == 1 && given.is_tensor()) return bind(pattern[0], given);
    if (!given.is_list() || given.size() != count) return false;
    for (std::size_t i = 0; i < count; ++i) {
      if (!bind(pattern[i], given[i])) return false;
    }
    return true;
  }

  bool bind_entries(const std::vector<Config::Entry>& entries, const Tree& given) {
    if (converts && entries.size() == 1 && given.is_tensor()) return bind(entries[0].second, given);
    const bool is_listed = converts && given.is_list();
    if ((!given.is_dict() && !is_listed) || given.size() != entries.size()) return false;
    std::size_t next = 0;
    return std::ranges::all_of(entries, [&](const Config::Entry& entry) {
      if (is_listed) return bind(entry.second, given[next++]);
      return given.contains(entry.first) && bind(entry.second, given[entry.first]);
    });
  }

  bool bind_tensor(const Config& description, Tensor x) {
    const TensorSpec spec = spec_in(description);
    const Tensor mask = mask_of(x);
    // A symbolic tensor does not tell whether it will have a mask.
    if (!is_symbolic(x) && mask.defined() != description.contains("mask")) return false;
    if (converts && x.shape().has_rank() && x.rank() + 1 == spec.shape.rank() &&
        spec.shape[-1] == 1) {
      x = expand_dims(x, -1);
    }
    if (!x.shape().is_compatible_with(spec.shape)) return false;
    if (x.dtype() != spec.dtype && !converts) return false;
    parameters.emplace_back(cast_with_mask(x, spec.dtype));
    return !mask.defined() || bind_tensor(description["mask"], with_mask(mask, {}));
  }
};

bool has_masks(const Tree& arguments) {
  return std::ranges::any_of(arguments.flatten(), [](auto& x) { return mask_of(x).defined(); });
}

}  // namespace

Tree placeholders_of_pattern(const Config& pattern) {
  const Config* tensor = pattern.find("tensor");
  return tensor ? Tree(placeholder(spec_in(*tensor))) : tree_of(pattern, &placeholders_of_pattern);
}

Recording::Match Recording::match(const Tree& arguments,
                                  FunctionRef<bool(const Config& call)> wanted) const {
  const std::vector<Config>& calls = record()["calls"].items();
  for (const bool converts : {false, true}) {
    for (const Config& call : calls) {
      ParameterBinder binder = {converts};
      if (wanted(call) && binder.bind(call["arguments"], arguments)) {
        return {call, std::move(binder.parameters)};
      }
    }
  }
  ShapeError error("it was not recorded for the arguments ", describe(arguments),
                   has_masks(arguments) ? " with their masks" : " without masks",
                   ". Export the model again, with such inputs among the `examples`.");
  constexpr int kMostListed = 4;
  int listed = 0;
  for (const Config& call : calls) {
    if (!wanted(call) || ++listed > kMostListed) continue;
    error.add_note("recorded for " + describe(placeholders_of_pattern(call["arguments"])));
  }
  throw std::move(error);
}

Tree Recording::call(std::string_view function, const Tree& arguments,
                     std::span<const Variable> variables) const {
  const Match found =
      match(arguments, [&](const Config& call) { return call["function"].string() == function; });
  return replay(found.call["program"], found.parameters, variables);
}

}  // namespace cornu::detail
