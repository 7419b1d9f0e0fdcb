// error: make the constructor public

#include "cornu/layers/layer.h"

class Hidden : public cornu::Layer {
  Hidden() = default;
};

int main() { cornu::make<Hidden>(); }
