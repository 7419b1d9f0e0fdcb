// error: the class is abstract

#include "cornu/layers/rnn.h"

class Unfinished : public cornu::RNNCell {};

int main() { cornu::make<Unfinished>(); }
