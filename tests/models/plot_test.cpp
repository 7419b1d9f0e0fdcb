#include "cornu/models/plot.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <random>

#include "../../models/src/plot/layout.h"
#include "cornu/framework/ops.h"
#include "cornu/layers/dense.h"
#include "cornu/layers/network.h"
#include "cornu/models/markup.h"

namespace cornu {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

int count_of(const std::string& part, const std::string& text) {
  int count = 0;
  for (auto at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

class Unregistered : public Layer {
  Ref<Dense> inner_ = add<Dense>("inner", {.units = 3});

  Tensor call(const Tensor& x) override { return inner_(x); }
};

TEST(Plot, HasABoxForEachStepAndAnArrowForEachUse) {
  const Tensor x = input({3});
  const auto shared = make<Dense>({.units = 3}, {.name = "<b>&"});
  const std::string svg =
      to_svg(*make<Network>(x, x + make<Unregistered>()(shared(shared(x))).tensor()));
  EXPECT_EQ(count_of("class='box", svg), 5);
  EXPECT_EQ(count_of("class='edge", svg), 5);
  EXPECT_THAT(
      svg, AllOf(HasSubstr("&#60;b&#62;&#38;"), Not(HasSubstr("<b>")), HasSubstr(">Unregistered<"),
                 HasSubstr(">12 weights<"), HasSubstr(">24 weights<")));
}

TEST(Plot, ListsWhatAnyOtherLayerHolds) {
  EXPECT_THAT(to_svg(*make<Unregistered>()),
              AllOf(HasSubstr(">inner<"), Not(HasSubstr("class='edge"))));
  EXPECT_EQ(count_of("class='box", to_svg(*make<Dense>({.units = 1}))), 1);
}

TEST(Plot, EdgesRunDownAndNothingOverlapsInRandomGraphs) {
  std::mt19937 random(0);
  for (int round = 0; round < 30; ++round) {
    std::vector<detail::LayoutNode> nodes(20, {100});
    for (unsigned i = 1; i < nodes.size(); ++i) {
      for (auto count = random() % 3; count > 0; --count) nodes[i].sources.push_back(random() % i);
    }
    const detail::Layout layout = detail::lay_out(nodes, 10);
    const auto within = [&](const detail::LayoutPoint& place, double distance) {
      return std::ranges::count_if(layout.nodes, [&](const detail::LayoutPoint& node) {
        return node.row == place.row && std::abs(node.x - place.x) < distance;
      });
    };
    for (const detail::LayoutPoint& node : layout.nodes) EXPECT_EQ(within(node, 109.9), 1);
    for (const std::vector<detail::LayoutPoint>& edge : layout.edges) {
      for (std::size_t i = 1; i < edge.size(); ++i) {
        EXPECT_EQ(edge[i].row, edge[i - 1].row + 1);
        EXPECT_EQ(within(edge[i], 59.9), i + 1 == edge.size() ? 1 : 0);
      }
    }
  }
}

TEST(Plot, TextBecomesWellFormed) {
  EXPECT_EQ(markup::escaped("'é€😀\""), "&#39;é€😀&#34;");
  EXPECT_EQ(markup::escaped("\x01|\xe9|\xc0\xbc|\xed\xa0\x80|\xe2\x82"), "�|�|��|���|��");
  EXPECT_EQ(markup::shortened("ééé", 3), "ééé");
  EXPECT_EQ(markup::shortened("éééé", 3), "éé…");
}

}  // namespace
}  // namespace cornu
