"""Every loss, metric, optimizer and schedule."""

from typing import Any

from case import Loss, Metrics, Optimizer, Task
from deferred import defer, losses, metrics, optimizers, schedules
from samples import CLASSES, bits, fractions, ids, one_hot, padded_ids, reals
from under_test import keras

NUMBERS = Task("linear", reals(CLASSES))
AMOUNTS = Task("softplus", fractions(CLASSES))
LABELS = Task("sigmoid", bits(CLASSES))
LABEL_LOGITS = Task("linear", bits(CLASSES))
CLASS = Task("softmax", one_hot(CLASSES))
CLASS_LOGITS = Task("linear", one_hot(CLASSES))
CLASS_ID = Task("softmax", ids())
CLASS_ID_LOGITS = Task("linear", ids())
TRANSCRIPTS = Task("linear", padded_ids(3), inputs=reals(5, 3))


@keras.utils.register_keras_serializable("tests")
class OfPredictions(keras.metrics.Metric):  # type: ignore[misc]
    """Feeds the predictions to a Mean or a Sum, which take no targets. The driver has the same class."""

    def __init__(self, metric: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.metric = keras.metrics.get(metric)

    def update_state(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> None:
        self.metric.update_state(y_pred, sample_weight)

    def result(self) -> Any:
        return self.metric.result()

    def reset_state(self) -> None:
        self.metric.reset_state()

    def get_config(self) -> dict[str, Any]:
        return {"name": self.name, "metric": keras.metrics.serialize(self.metric)}


of_predictions = defer("OfPredictions", OfPredictions)

# fmt: off
LOSSES = [
    Loss(losses.MeanSquaredError(reduction="sum"), NUMBERS),
    Loss(losses.MeanAbsoluteError(reduction="mean_with_sample_weight"), NUMBERS, since="3"),
    Loss(losses.MeanAbsolutePercentageError(), AMOUNTS),
    Loss(losses.MeanSquaredLogarithmicError(), AMOUNTS),
    Loss(losses.Huber(), NUMBERS),
    Loss(losses.Huber(delta=0.3), NUMBERS, since="3.16"),
    Loss(losses.LogCosh(), NUMBERS),
    Loss(losses.CosineSimilarity(), NUMBERS),
    Loss(losses.Poisson(), AMOUNTS),
    Loss(losses.KLDivergence(), CLASS),
    Loss("binary_crossentropy", LABELS),
    Loss(losses.BinaryCrossentropy(from_logits=True, label_smoothing=0.2), LABEL_LOGITS),
    Loss(losses.BinaryFocalCrossentropy(apply_class_balancing=True, gamma=1.5), LABELS),
    Loss("categorical_crossentropy", CLASS),
    Loss(losses.CategoricalCrossentropy(from_logits=True, label_smoothing=0.2), CLASS_LOGITS),
    Loss(losses.CategoricalFocalCrossentropy(alpha=0.4, gamma=1.5), CLASS),
    Loss("sparse_categorical_crossentropy", CLASS_ID),
    Loss(losses.SparseCategoricalCrossentropy(from_logits=True, ignore_class=1), CLASS_ID_LOGITS),
    Loss(losses.SparseCategoricalCrossentropy(label_smoothing=0.2), CLASS_ID, since="3.16"),
    Loss(losses.SparseCategoricalFocalCrossentropy(alpha=0.4, gamma=1.5), CLASS_ID, since="3.16"),
    Loss(losses.CategoricalGeneralizedCrossEntropy(q=0.7), CLASS_ID, since="3", h5_fault="3.15 does not find its function"),
    Loss(losses.Hinge(), LABEL_LOGITS),
    Loss(losses.SquaredHinge(), LABEL_LOGITS),
    Loss(losses.CategoricalHinge(), CLASS_LOGITS),
    Loss(losses.Dice(axis=1), LABELS, since="3"),
    Loss(losses.Tversky(alpha=0.2, beta=0.9), LABELS, weighted=False, since="3", keras_fault="3.15 swaps alpha and beta"),
    Loss(losses.Circle(gamma=4.0, margin=0.3), CLASS_ID_LOGITS, since="3"),
    Loss(losses.CTC(), TRANSCRIPTS, since="3"),
]

OF_NUMBERS = [
    metrics.MeanSquaredError(),
    metrics.RootMeanSquaredError(),
    metrics.MeanAbsoluteError(),
    metrics.MeanAbsolutePercentageError(),
    metrics.MeanSquaredLogarithmicError(),
    metrics.LogCoshError(),
    metrics.CosineSimilarity(),
    metrics.Poisson(),
    metrics.R2Score(),
    of_predictions(metrics.Mean(), name="mean"),
    of_predictions(metrics.Sum(), name="sum"),
]

OF_CORRELATION = [
    metrics.PearsonCorrelation(),
    metrics.ConcordanceCorrelation(),
]

OF_LABELS = [
    metrics.BinaryAccuracy(threshold=0.6),
    metrics.BinaryCrossentropy(label_smoothing=0.1),
    metrics.Hinge(),
    metrics.SquaredHinge(),
]

F_SCORES = [
    metrics.F1Score(),
    metrics.FBetaScore(average="weighted", beta=2.0, threshold=0.5),
]

OF_THRESHOLDS = [
    metrics.TruePositives(),
    metrics.TrueNegatives(thresholds=0.6),
    metrics.FalsePositives(thresholds=[0.3, 0.6]),
    metrics.FalseNegatives(),
    metrics.Precision(top_k=2),
    metrics.Recall(class_id=1),
    metrics.AUC(name="roc"),
    metrics.AUC(num_thresholds=20, curve="PR", name="pr"),
    metrics.PrecisionAtRecall(0.6),
    metrics.RecallAtPrecision(0.4),
    metrics.SensitivityAtSpecificity(0.4),
    metrics.SpecificityAtSensitivity(0.6),
]

OF_CLASSES = [
    metrics.CategoricalAccuracy(),
    metrics.TopKCategoricalAccuracy(k=2),
    metrics.CategoricalCrossentropy(),
    metrics.CategoricalHinge(),
    metrics.KLDivergence(),
    metrics.OneHotIoU(CLASSES, target_class_ids=[0, 2]),
    metrics.OneHotMeanIoU(CLASSES),
]

OF_CLASS_IDS = [
    metrics.SparseCategoricalAccuracy(),
    metrics.SparseTopKCategoricalAccuracy(k=2),
    metrics.SparseCategoricalCrossentropy(),
    metrics.IoU(CLASSES, target_class_ids=[1, 3], sparse_y_pred=False),
    metrics.MeanIoU(CLASSES, ignore_class=0, sparse_y_pred=False),
]

METRICS = [
    case for weighted in (False, True) for case in [
        Metrics("numbers", AMOUNTS, "huber", OF_NUMBERS, weighted),
        Metrics("correlation", NUMBERS, "huber", OF_CORRELATION, weighted, since="3"),
        Metrics("equality", Task("relu", bits(CLASSES)), "huber", [metrics.Accuracy()], weighted),
        Metrics("labels", LABELS, "binary_crossentropy", OF_LABELS, weighted),
        # tf_keras fails on sample weights for these.
        Metrics("f_scores", LABELS, "binary_crossentropy", F_SCORES, weighted, since="3" if weighted else "2"),
        Metrics("thresholds", LABELS, "binary_crossentropy", OF_THRESHOLDS, weighted),
        Metrics("classes", CLASS, "categorical_crossentropy", OF_CLASSES, weighted),
        Metrics("class_ids", CLASS_ID, "sparse_categorical_crossentropy", OF_CLASS_IDS, weighted),
        Metrics("by_name", CLASS_ID, "sparse_categorical_crossentropy", ["accuracy"], weighted),
    ]
] + [
    Metrics("adjusted", NUMBERS, "huber", [metrics.R2Score(num_regressors=2)], keras_fault="3.16 changed the formula"),
    # Keras wants a weight for each element here, which its loss does not take.
    Metrics("regions", LABELS, "binary_crossentropy", [metrics.BinaryIoU(threshold=0.4)]),
]

OPTIMIZERS = [
    Optimizer(optimizers.SGD(0.1)),
    Optimizer(optimizers.SGD(0.1, momentum=0.8, nesterov=True)),
    Optimizer(optimizers.Adam(0.05)),
    Optimizer(optimizers.Adam(0.05, beta_1=0.7, beta_2=0.6, epsilon=1e-3, amsgrad=True)),
    Optimizer(optimizers.AdamW(0.05, weight_decay=0.2)),
    Optimizer(optimizers.Adamax(0.05, beta_2=0.8)),
    Optimizer(optimizers.Nadam(0.05, beta_1=0.8), h5_fault="tf_keras does not resume it exactly"),
    Optimizer(optimizers.RMSprop(0.02, rho=0.8)),
    Optimizer(optimizers.RMSprop(0.02, momentum=0.5, centered=True)),
    Optimizer(optimizers.Adagrad(0.1, initial_accumulator_value=0.3)),
    Optimizer(optimizers.Adadelta(1.0, rho=0.8, epsilon=1e-3)),
    Optimizer(optimizers.Ftrl(0.1, l1_regularization_strength=0.01, l2_regularization_strength=0.1)),
    # tf_keras has these two, but cornu refuses to write them for it.
    Optimizer(optimizers.Adafactor(0.05), since="3", h5_fault="it gives two slots one name in an .h5"),
    Optimizer(optimizers.Lion(0.02, beta_2=0.8), since="3"),
    Optimizer(optimizers.Lamb(0.05), since="3", h5_fault="3.15 does not know it by name"),
    Optimizer(optimizers.Muon(0.05, exclude_layers=["head"]), since="3"),
    # On TensorFlow alone, Keras reads z after its update where it means before. beta_1=1 cancels that term.
    Optimizer(optimizers.ScheduleFreeAdamW(0.05, beta_1=1.0, warmup_steps=3), since="3"),
    Optimizer(optimizers.LossScaleOptimizer(optimizers.Adam(0.05), dynamic_growth_steps=3), since="3"),
    Optimizer(optimizers.SGD(0.1, clipnorm=0.1, weight_decay=0.1)),
    Optimizer(optimizers.SGD(0.1, global_clipnorm=0.1)),
    Optimizer(optimizers.SGD(0.1, clipvalue=0.02)),
    Optimizer(optimizers.SGD(0.1, use_ema=True, ema_momentum=0.6)),
    Optimizer(optimizers.Adam(0.05, gradient_accumulation_steps=3), since="3"),
    # Keras cannot divide a sparse gradient by this factor.
    Optimizer(optimizers.SGD(0.1, loss_scale_factor=8.0), sparse=False, since="3"),
]

# A case takes six steps, and is saved after the second and the fourth.
SCHEDULES = [
    Optimizer(optimizers.SGD(schedules.ExponentialDecay(0.2, 3, 0.5, staircase=True))),
    Optimizer(optimizers.SGD(schedules.InverseTimeDecay(0.2, 2, 0.7))),
    Optimizer(optimizers.SGD(schedules.PiecewiseConstantDecay([2, 4], [0.2, 0.1, 0.05]))),
    Optimizer(optimizers.SGD(schedules.PolynomialDecay(0.2, 4, 0.05, power=2.0, cycle=True))),
    Optimizer(optimizers.SGD(schedules.CosineDecay(0.05, 4, 0.1, warmup_target=0.2, warmup_steps=3))),
    Optimizer(optimizers.SGD(schedules.CosineDecayRestarts(0.2, 3, t_mul=1.5, m_mul=0.8, alpha=0.1))),
]
# fmt: on

CASES = [*LOSSES, *METRICS, *OPTIMIZERS, *SCHEDULES]
