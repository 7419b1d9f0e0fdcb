#include "cornu/layers/rev_block.h"

#include "cornu/framework/internal/reversible.h"

namespace cornu {

RevBlock::RevBlock(const Options& options, const LayerOptions& common) : Layer(common) {
  if (options.f.size() != options.g.size()) {
    throw ValueError("RevBlock: each stage needs an f and a g, but there are ", options.f.size(),
                     " and ", options.g.size(), ".");
  }
  for (std::size_t stage = 0; stage < options.f.size(); ++stage) {
    options_.f.push_back(add(detail::concat("f_", stage), options.f[stage]));
    options_.g.push_back(add(detail::concat("g_", stage), options.g[stage]));
  }
}

Tree RevBlock::call(const Tree& halves) {
  if (!halves.is_list() || halves.size() != 2) {
    throw TypeError("expected the list {x1, x2}, but got ", describe(halves),
                    ". Use split() first.");
  }
  std::vector<detail::Residual> residuals;
  for (std::size_t stage = 0; stage < options_.f.size(); ++stage) {
    for (const Ref<Layer>* layer : {&options_.f[stage], &options_.g[stage]}) {
      residuals.emplace_back([layer](const Tensor& half) -> Tensor { return (*layer)(half); });
    }
  }
  const auto [y1, y2] = detail::reversible(residuals, halves[0], halves[1]);
  return {y1, y2};
}

}  // namespace cornu
