// error: in place of auto

#include "cornu/framework/function.h"

int main() {
  cornu::function([](auto x) { return x; });
}
