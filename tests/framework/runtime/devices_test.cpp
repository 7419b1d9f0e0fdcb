#include "cornu/framework/control_flow.h"
#include "cornu/framework/function.h"
#include "cornu/framework/gradient_tape.h"
#include "cornu/framework/host_function.h"
#include "cornu/framework/ops.h"
#include "framework/derivatives.h"
#include "support/expect.h"
#include "support/shadow_device.h"

namespace cornu::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

class Devices : public EagerAndCompiled {
 protected:
  void TearDown() override { EXPECT_EQ(shadow.live_blocks, live_before); }

  ShadowDevice& shadow = ShadowDevice::get();
  const Device device = Device("shadow");
  const int live_before = shadow.live_blocks;
};
RUN_BOTH_WAYS(Devices);

TEST_P(Devices, WorkRunsWhereItsInputsAreAndTheOthersAreCopied) {
  const Tensor there = tensor({1.0, 2.0}).to(device);
  const Tensor sum =
      run([](const Tree& x) { return x[0] * 2 + x[1]; }, Tree{there, tensor({10.0, 20.0})});
  EXPECT_EQ(sum.device(), device);
  EXPECT_THAT(sum.to_vector(), ElementsAre(12, 24));
  EXPECT_TRUE(sum.to(Device()).device().is_cpu());
}

TEST_P(Devices, AScopeDecidesWhereWorkAndVariablesGo) {
  const Tensor x = tensor({1.0, 2.0});
  const DeviceScope scope(device);
  EXPECT_EQ(Variable(x).device(), device);
  const Tensor y = run([](const Tensor& in) { return -in; }, x);
  EXPECT_EQ(y.device(), device);
  const DeviceScope back("cpu");
  EXPECT_TRUE(run([](const Tensor& in) { return -in; }, y).tensor().device().is_cpu());
}

TEST_P(Devices, VariablesStayWhereTheyWereMade) {
  const Variable there(tensor(1.0).to(device));
  const Variable here(tensor(5.0));
  for (int step = 0; step < 2; ++step) {
    run([&](const Tree&) {
      there.assign_add(here);
      here.assign(there * 2);
      return Tree();
    });
    EXPECT_EQ(there.value().item(), step == 0 ? 6 : 18);
  }
  EXPECT_EQ(there.value().device(), device);
  EXPECT_TRUE(here.value().device().is_cpu());
  EXPECT_EQ(here.value().item(), 36);
}

TEST_P(Devices, AnOpWithoutAKernelRunsOnTheCpuAndSaysSoOnce) {
  const Formula op = [](const Tensor& x) { return GetParam() ? cosh(x) : sinh(x); };
  shadow.missing_ops = {"cosh", "sinh", "softmax"};
  std::vector<std::string> warnings;
  set_warning_handler([&](std::string_view message) { warnings.emplace_back(message); });
  const auto body = [&](const Tensor& x) { return softmax(op(op(x))); };
  const Tensor x = tensor({0.1, 0.2});
  EXPECT_TRUE(near(run(body, x.to(device)), body(x)));
  set_warning_handler({});
  shadow.missing_ops = {};
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("has no kernel on shadow")));
}

TEST_P(Devices, LoopsHostFunctionsAndGradientsWorkThere) {
  const Formula formula = [](const Tensor& x) {
    const Tensor scale = host_function([](const std::vector<Tensor>& in) { return in; },
                                       {stop_gradient(x)}, {x.spec()})[0];
    const Tensor y = repeat(2, [&](const Tensor& h) { return sin(h) * scale; }, {x})[0];
    return while_loop([](const Tensor& h) { return h < 5; }, [](const Tensor& h) { return h * 2; },
                      {y})[0];
  };
  const Tensor x = tensor(0.7);
  EXPECT_TRUE(near(run(gradient_of(formula), x.to(device)), gradient_of(formula)(x)));
  EXPECT_EQ(
      gradient_of([&](const Tensor& in) { return square(in.to(device)); })(tensor(3.0)).item(), 6);
}

TEST(Function, KeysOnDevicesAndAReplayCopiesNothing) {
  ShadowDevice& shadow = ShadowDevice::get();
  const Function f = function([](const Tensor& x) { return x * 3; });
  const Tensor there = ones({2}).to(shadow.device());
  f(ones({2}));
  f(there);
  {
    const DeviceScope scope("shadow");
    f(ones({2}));
  }
  const int copies = shadow.uploads + shadow.downloads;
  f(there);
  EXPECT_EQ(shadow.uploads + shadow.downloads, copies);
  EXPECT_EQ(f.trace_count(), 3);
  EXPECT_THAT(error_of([] { Device("shadows"); }), HasSubstr("Did you mean \"shadow\""));
}

}  // namespace
}  // namespace cornu::testing
