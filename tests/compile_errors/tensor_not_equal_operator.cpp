// error: Write not_equal(a, b)

#include "cornu/framework/ops/math.h"

int main() { const cornu::Tensor mask = cornu::tensor({0, 1}) != 0; }
