#pragma once

// All of Keras's metrics. Those with options of their own take `MetricOptions` second:
// `make<AUC>({.curve = "PR"}, {.name = "pr"})`, but `make<Accuracy>({.name = "exact"})`.

#include "cornu/metrics/accuracies.h"
#include "cornu/metrics/confusion.h"
#include "cornu/metrics/errors.h"
#include "cornu/metrics/iou.h"
