// error: Name the options in braces

#include "cornu/layers/dense.h"

int main() { cornu::make<cornu::Dense>(8, "relu"); }
