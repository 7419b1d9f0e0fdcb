// The draws of `keras.random`. Each takes as "seed" the state that Keras drew.

#include "cornu/framework/random.h"

#include "keras_ops/table.h"

namespace cornu::detail {

void add_random_ops(OpTable& table) {
  table.add({
      {kRandom, "", "uniform(shape, minval, maxval, dtype, seed)",
       [](OpArguments& in) {
         return random::uniform(Shape(in.setting<Ints>("shape")), in.setting("minval", 0.0),
                                in.setting("maxval", 1.0), in.setting("dtype", in.floatx()),
                                Seed(in.tensor("seed")));
       }},
      {kRandom, "", "normal(shape, mean, stddev, dtype, seed)",
       [](OpArguments& in) {
         return random::normal(Shape(in.setting<Ints>("shape")), in.setting("mean", 0.0),
                               in.setting("stddev", 1.0), in.setting("dtype", in.floatx()),
                               Seed(in.tensor("seed")));
       }},
  });
}

}  // namespace cornu::detail
