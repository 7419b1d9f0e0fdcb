// error: Name the options in braces

#include "cornu/layers/dense.h"

class Block : public cornu::Layer {
  cornu::Ref<cornu::Dense> hidden_ = add<cornu::Dense>("hidden", 8);
};

int main() { cornu::make<Block>(); }
