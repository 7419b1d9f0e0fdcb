// error: Name the options in braces

#include "cornu/optimizers/optimizers.h"

int main() { cornu::make<cornu::Adam>(0.001); }
