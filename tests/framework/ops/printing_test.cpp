// Expected texts are what NumPy 2 prints.

#include <cmath>
#include <sstream>

#include "cornu/framework/function.h"
#include "support/op_checks.h"

namespace cornu {
namespace {

using checks::counting;

TEST(Printing, LooksLikeNumpy) {
  const double nan = std::nan("");
  const std::pair<Tensor, const char*> cases[] = {
      {tensor(1.5), "1.5"},
      {tensor(3.0), "3.0"},
      {tensor(1e7), "1e+07"},
      {tensor(1e-5), "1e-05"},
      {tensor(1e7, DType::float64), "10000000.0"},
      {tensor(true), "True"},
      {tensor({true, true}), "[ True  True]"},
      {zeros({0, 3}), "[]"},
      {tensor({{1, -20}, {300, 4}}), "[[  1 -20]\n [300   4]]"},
      {tensor({1.0, 2.5, -0.125}), "[ 1.     2.5   -0.125]"},
      {tensor({0.1, 1 / 3.0}), "[0.1        0.33333334]"},
      {tensor({0.1, 1 / 3.0}, DType::float64), "[0.1        0.33333333]"},
      {tensor({0.1, 2.5}, DType::float16), "[0.1 2.5]"},
      {tensor({0.1, 1000.5}, DType::float16), "[9.9976e-02 1.0005e+03]"},
      {tensor({1e-5, 1.25}), "[1.00e-05 1.25e+00]"},
      {tensor({1 / 3.0, 1e-5}), "[3.3333334e-01 9.9999997e-06]"},
      {tensor({1e7, 2e7}), "[1.e+07 2.e+07]"},
      {tensor({1e7, 2e7}, DType::float64), "[10000000. 20000000.]"},
      {tensor({1e-100, 1.5}, DType::float64), "[1.0e-100 1.5e+000]"},
      {tensor({nan, 1.5, -HUGE_VAL}), "[ nan  1.5 -inf]"},
      {tensor({nan, 1.25e9}), "[     nan 1.25e+09]"},
      {tensor({0.0, -0.0}), "[ 0. -0.]"},
      {counting({2, 2, 2}), "[[[0 1]\n  [2 3]]\n\n [[4 5]\n  [6 7]]]"},
      {arange(30) / 4,
       "[0.   0.25 0.5  0.75 1.   1.25 1.5  1.75 2.   2.25 2.5  2.75 3.   3.25\n"
       " 3.5  3.75 4.   4.25 4.5  4.75 5.   5.25 5.5  5.75 6.   6.25 6.5  6.75\n"
       " 7.   7.25]"},
      {arange(2000), "[   0    1    2 ... 1997 1998 1999]"},
      {counting({100, 20}),
       "[[   0    1    2 ...   17   18   19]\n"
       " [  20   21   22 ...   37   38   39]\n"
       " [  40   41   42 ...   57   58   59]\n"
       " ...\n"
       " [1940 1941 1942 ... 1957 1958 1959]\n"
       " [1960 1961 1962 ... 1977 1978 1979]\n"
       " [1980 1981 1982 ... 1997 1998 1999]]"},
  };
  for (const auto& [x, text] : cases) EXPECT_EQ(to_string(x), text);
}

TEST(Printing, DescribesWhatHasNoValuesAndWorksInATrace) {
  const Tensor known = arange(2000);
  std::ostringstream stream;
  function([&](const Tensor& x) { stream << x << x.shape() << x.dtype() << known << Tensor(); })(
      ones({2}));
  EXPECT_EQ(stream.str(),
            "<float32 (2,) without values>(2,)float32[   0    1    2 ... 1997 1998 1999]"
            "<undefined tensor>");
}

}  // namespace
}  // namespace cornu
