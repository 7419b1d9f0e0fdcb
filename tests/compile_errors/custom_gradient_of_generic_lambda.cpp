// error: in place of auto

#include "cornu/framework/custom_gradient.h"

int main() {
  cornu::custom_gradient([](auto x) { return x; });
}
