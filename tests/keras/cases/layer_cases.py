"""Every layer and activation, mostly with other options than its defaults."""

from case import DROPS_MASKS, Layer
from deferred import (
    constraints,
    convnext_layers,
    inception_layers,
    initializers,
    layers,
    legacy_layers,
    regularizers,
)
from samples import fractions, ids, padded_ids, padded_reals, pixels, reals

ROWS = reals(4)
STEPS = reals(5, 4)
MEMORY = reals(3, 4)
IMAGES = reals(6, 5, 4)
VOLUMES = reals(4, 5, 3, 2)
PHOTOS = pixels(6, 6, 3)
MASKED = layers.Masking()(padded_reals(5, 3))
WORDS = layers.Embedding(4, 3, mask_zero=True)(padded_ids(5))
AUDIO = reals(40, 2)

FIRST = "channels_first"
NO_H5 = "it fails to copy this layer's config for an .h5"
MERGES_LORA = "a .keras file holds the factors' product only within the kernel"
NOT_IN_H5 = "it does not find this class in an .h5"

# fmt: off
CORE = [
    Layer(layers.Dense(3, use_bias=False)(STEPS)),
    Layer(layers.Dense(3, kernel_regularizer=regularizers.L1L2(0.1, 0.2), bias_regularizer="l1")(ROWS)),
    Layer(layers.Dense(3, kernel_constraint=constraints.MaxNorm(0.5), bias_constraint="non_neg")(ROWS)),
    Layer(layers.Dense(3, activity_regularizer=regularizers.L2(0.1))(ROWS)),
    Layer(layers.EinsumDense("abc,cde->abde", (5, 2, 3), "tanh", bias_axes="de")(STEPS)),
    Layer(layers.TernaryDense(3, activation="tanh")(STEPS), since="3.16"),
    Layer(layers.Embedding(4, 3)(ids(5))),
    Layer(layers.ReversibleEmbedding(4, 3, mask_zero=True)(padded_ids(5)), since="3"),
    Layer(layers.ReversibleEmbedding(5, 4, logit_soft_cap=0.5)(STEPS, reverse=True), since="3"),
    Layer(layers.ReversibleEmbedding(5, 4, tie_weights=False)(STEPS, reverse=True), since="3"),
    Layer(layers.Dense(3, kernel_regularizer="l2", lora_rank=2, lora_alpha=3)(ROWS), since="3", keras_fault=MERGES_LORA),
    Layer(layers.EinsumDense("abc,cde->abde", (5, 2, 3), lora_rank=2)(STEPS), since="3", keras_fault=MERGES_LORA),
    Layer(layers.Embedding(4, 3, lora_rank=2)(ids(5)), since="3", keras_fault=MERGES_LORA),
    Layer(layers.Conv2D(3, 2, lora_rank=2)(IMAGES), since="3", keras_fault=MERGES_LORA),
    Layer(convnext_layers.LayerScale(0.1, 4)(STEPS), since="3", h5_fault=NOT_IN_H5),
    Layer(convnext_layers.StochasticDepth(0.3)(STEPS), since="3", draws=True, h5_fault=NOT_IN_H5),
    Layer(inception_layers.CustomScaleLayer(0.2)([STEPS, STEPS]), since="3", h5_fault=NOT_IN_H5),
    Layer(layers.Identity()(ROWS)),
    Layer(layers.ActivityRegularization(l1=0.1, l2=0.2)(ROWS)),
]

ACTIVATIONS = [
    Layer(layers.ReLU(max_value=1.0, negative_slope=0.1, threshold=0.3)(STEPS)),
    Layer(layers.LeakyReLU(0.2)(STEPS)),
    Layer(layers.PReLU(shared_axes=[1, 2])(IMAGES)),
    Layer(layers.ELU(0.5)(STEPS)),
    Layer(layers.Softmax(axis=1)(STEPS)),
    *(Layer(layers.Activation(name)(IMAGES)) for name in [
        "elu", "exponential", "gelu", "hard_sigmoid", "linear", "mish", "relu", "selu", "sigmoid",
        "softmax", "softplus", "softsign", "swish", "tanh",
    ]),
    *(Layer(layers.Activation(name)(IMAGES), since="3") for name in [
        "celu", "glu", "hard_shrink", "hard_silu", "hard_swish", "hard_tanh", "leaky_relu",
        "log_sigmoid", "log_softmax", "relu6", "silu", "soft_shrink", "sparse_plus",
        "sparse_sigmoid", "squareplus", "tanh_shrink",
    ]),
    Layer(layers.Activation("sparsemax")(IMAGES), since="3", keras_fault="3.16 changed the formula"),
]

CONVOLUTIONS = [
    Layer(layers.Conv1D(3, 2, padding="causal", dilation_rate=2)(STEPS)),
    Layer(layers.Conv2D(3, (3, 2), strides=2, padding="same", activation="relu")(IMAGES)),
    Layer(layers.Conv2D(4, 3, groups=2)(IMAGES), since="3"),
    Layer(layers.Conv2D(3, 3, data_format=FIRST)(IMAGES), since="3.16"),  # 3.15 needs oneDNN for it.
    Layer(layers.Conv3D(2, 2, use_bias=False)(VOLUMES)),
    Layer(layers.Conv1DTranspose(3, 3, strides=2)(STEPS)),
    Layer(layers.Conv2DTranspose(2, 3, strides=2, padding="same")(IMAGES)),
    Layer(layers.Conv3DTranspose(2, 2, strides=(1, 2, 1))(VOLUMES)),
    Layer(layers.DepthwiseConv1D(3, depth_multiplier=2)(STEPS)),
    Layer(layers.DepthwiseConv2D(3, strides=2, padding="same")(IMAGES)),
    Layer(layers.SeparableConv1D(3, 2, depth_multiplier=2)(STEPS)),
    Layer(layers.SeparableConv2D(3, 2, padding="same", activation="elu")(IMAGES)),
]

POOLING = [
    Layer(layers.MaxPooling1D(3, strides=2, padding="same")(STEPS)),
    Layer(layers.MaxPooling2D((3, 2))(IMAGES)),
    Layer(layers.MaxPooling3D(2, padding="same")(VOLUMES)),
    Layer(layers.AveragePooling1D(2, strides=1)(STEPS)),
    Layer(layers.AveragePooling2D(3, strides=2, padding="same")(IMAGES)),
    Layer(layers.AveragePooling3D(2)(VOLUMES)),
    Layer(layers.GlobalMaxPooling1D(keepdims=True)(STEPS)),
    Layer(layers.GlobalMaxPooling2D(data_format=FIRST)(IMAGES)),
    Layer(layers.GlobalMaxPooling3D()(VOLUMES)),
    Layer(layers.GlobalAveragePooling1D()(WORDS)),
    Layer(layers.GlobalAveragePooling2D(keepdims=True)(IMAGES)),
    Layer(layers.GlobalAveragePooling3D(data_format=FIRST)(VOLUMES)),
    Layer(layers.AdaptiveMaxPooling1D(3)(STEPS), since="3"),
    Layer(layers.AdaptiveMaxPooling2D((4, 2))(IMAGES), since="3"),
    Layer(layers.AdaptiveMaxPooling3D(2)(VOLUMES), since="3"),
    Layer(layers.AdaptiveAveragePooling1D(3)(STEPS), since="3"),
    Layer(layers.AdaptiveAveragePooling2D((4, 2))(IMAGES), since="3"),
    Layer(layers.AdaptiveAveragePooling3D(2)(VOLUMES), since="3"),
]

NORMALIZATION = [
    Layer(layers.BatchNormalization(momentum=0.8)(ROWS)),
    Layer(layers.BatchNormalization(axis=1, center=False, epsilon=0.1)(IMAGES), since="3"),
    Layer(layers.BatchNormalization(momentum=0.8, renorm=True, renorm_momentum=0.6)(STEPS), since="3.16"),
    Layer(layers.BatchNormalization(scale=False, renorm=True, renorm_clipping={"rmin": 0.9, "dmax": 0.1})(STEPS), since="3.16"),
    Layer(layers.LayerNormalization()(STEPS)),
    Layer(layers.LayerNormalization(axis=[1, 2], scale=False, epsilon=0.1)(IMAGES)),
    Layer(layers.GroupNormalization(groups=2)(IMAGES)),
    Layer(layers.RMSNormalization(epsilon=0.1)(STEPS), since="3"),
    Layer(layers.UnitNormalization(axis=[1, 2])(STEPS)),
    Layer(layers.SpectralNormalization(layers.Dense(3), power_iterations=2)(ROWS), keras_fault="tf_keras does not find this class in a file"),
]

RECURRENT = [
    Layer(layers.SimpleRNN(3, go_backwards=True, return_sequences=True)(STEPS)),
    Layer(layers.SimpleRNN(3)(MASKED)),
    Layer(layers.LSTM(3, return_state=True)(STEPS)),
    Layer(layers.LSTM(3, activation="softsign", use_bias=False)(WORDS)),
    Layer(layers.LSTM(3, dropout=0.3, recurrent_dropout=0.3)(STEPS), draws=True),
    Layer(layers.GRU(3, return_sequences=True)(WORDS), keras_fault=DROPS_MASKS),
    Layer(layers.GRU(4, reset_after=False)(STEPS, initial_state=[ROWS])),
    Layer(layers.RNN(layers.SimpleRNNCell(3, activation="relu"))(MEMORY)),
    Layer(layers.RNN(layers.StackedRNNCells([layers.LSTMCell(3), layers.GRUCell(2)]))(MEMORY)),
    Layer(layers.ConvLSTM1D(2, 2, strides=2)(reals(3, 5, 2))),
    Layer(layers.ConvLSTM2D(2, (3, 2), padding="same", return_sequences=True)(reals(2, 4, 3, 2))),
    Layer(layers.ConvLSTM3D(1, 2)(reals(2, 3, 3, 2, 2))),
    Layer(layers.Bidirectional(layers.GRU(2, return_sequences=True))(WORDS), keras_fault=DROPS_MASKS),
    Layer(layers.Bidirectional(layers.LSTM(2), merge_mode="mul")(MEMORY)),
    Layer(layers.TimeDistributed(layers.Conv1D(2, 2))(IMAGES)),
]

ATTENTION = [
    Layer(layers.Attention(use_scale=True)([STEPS, MEMORY])),
    Layer(layers.Attention(score_mode="concat")([WORDS, MASKED])),
    Layer(layers.AdditiveAttention()([STEPS, MEMORY, MEMORY], use_causal_mask=True)),
    Layer(layers.MultiHeadAttention(2, 3, value_dim=2)(STEPS, MEMORY, return_attention_scores=True)),
    Layer(layers.MultiHeadAttention(2, 2)(WORDS, MASKED)),
    Layer(layers.MultiHeadAttention(2, 2, use_gate=True)(STEPS, STEPS, use_causal_mask=True), since="3"),
    Layer(layers.GroupQueryAttention(2, 4, 2)(STEPS, MEMORY), since="3"),
    Layer(layers.GroupQueryAttention(2, 2, 1, sliding_window=2)(STEPS, STEPS), since="3"),
]

MERGING = [
    Layer(layers.Add()([ROWS, ROWS, ROWS])),
    Layer(layers.Subtract()([STEPS, ROWS])),
    Layer(layers.Multiply()([STEPS, reals(1, 4)])),
    Layer(layers.Average()([ROWS, ROWS, ROWS])),
    Layer(layers.Maximum()([ROWS, ROWS])),
    Layer(layers.Minimum()([ROWS, ROWS])),
    Layer(layers.Concatenate(axis=1)([STEPS, MEMORY])),
    Layer(layers.Dot(axes=2, normalize=True)([STEPS, MEMORY])),
    Layer(layers.GlobalAveragePooling1D()(layers.Add()([WORDS, MASKED]))),
    Layer(layers.GlobalAveragePooling1D()(layers.Concatenate()([WORDS, MASKED]))),
]

RESHAPING = [
    Layer(layers.Flatten(data_format=FIRST)(IMAGES)),
    Layer(layers.Reshape((2, -1))(STEPS)),
    Layer(layers.Permute((3, 1, 2))(IMAGES)),
    Layer(layers.RepeatVector(3)(ROWS)),
    Layer(layers.Cropping1D((1, 2))(STEPS)),
    Layer(layers.Cropping2D(((0, 1), (2, 0)), data_format=FIRST)(IMAGES)),
    Layer(layers.Cropping3D(1)(VOLUMES)),
    Layer(layers.ZeroPadding1D((2, 1))(STEPS)),
    Layer(layers.ZeroPadding2D(((0, 1), (2, 0)))(IMAGES)),
    Layer(layers.ZeroPadding3D((1, 0, 2))(VOLUMES)),
    Layer(layers.UpSampling1D(3)(STEPS)),
    Layer(layers.UpSampling2D((2, 3))(IMAGES)),
    Layer(layers.UpSampling2D(interpolation="bilinear")(IMAGES)),
    Layer(layers.UpSampling3D((1, 2, 2))(VOLUMES)),
]

NOISE = [
    Layer(layers.Dropout(0.4, noise_shape=(None, 1, 4))(STEPS), draws=True),
    Layer(layers.AlphaDropout(0.3)(ROWS), draws=True),
    Layer(layers.GaussianDropout(0.3)(ROWS), draws=True),
    Layer(layers.GaussianNoise(0.3)(ROWS), draws=True),
    Layer(layers.SpatialDropout1D(0.4)(STEPS), draws=True),
    Layer(layers.SpatialDropout2D(0.4, data_format=FIRST)(IMAGES), draws=True),
    Layer(layers.SpatialDropout3D(0.4, seed=3)(VOLUMES), draws=True),
]

PREPROCESSING = [
    Layer(layers.Rescaling(0.5, offset=-1)(STEPS)),
    Layer(layers.Normalization(mean=[1, 2, 3, 4], variance=[4, 2, 1, 3])(ROWS)),
    Layer(layers.Discretization([60.0, 120.0, 200.0], output_mode="one_hot")(pixels(3)), since="3"),
    Layer(layers.CategoryEncoding(4, output_mode="count")(ids(5))),
    Layer(layers.Embedding(4, 2)(layers.IntegerLookup(vocabulary=[3, 1])(ids(5)))),
    Layer(layers.IntegerLookup(vocabulary=[3, 1], output_mode="tf_idf", idf_weights=[2.0, 0.5])(ids(5)), since="3"),
    Layer(layers.Embedding(50, 2)(layers.Hashing(50, mask_value=0)(ids(5)))),
    Layer(layers.Hashing(7, salt=[3, 4], output_mode="count")(ids(5))),
    Layer(layers.Embedding(50, 2)(layers.HashedCrossing(50)((ids(1), ids(1))))),
    Layer(layers.Resizing(4, 7)(IMAGES)),
    Layer(layers.Resizing(3, 4, "bicubic", crop_to_aspect_ratio=True)(PHOTOS)),
    Layer(layers.CenterCrop(3, 2)(IMAGES)),
    Layer(layers.AutoContrast()(PHOTOS), since="3"),
    Layer(layers.ContrastLimitedAdaptiveHistogramEqualization(clip_limit=20.0, tile_grid_size=(3, 2))(pixels(10, 9, 3)), since="3.16"),
    Layer(layers.MaxNumBoundingBoxes(3)(PHOTOS), since="3"),
    Layer(layers.MelSpectrogram(32, 8, 24, num_mel_bins=5, top_db=20.0, ref_power=2.0)(fractions(60)), since="3"),
    Layer(layers.MelSpectrogram(16, 4, window="hamming", num_mel_bins=3, max_freq=6000, power_to_db=False, mag_exp=1.0)(fractions(30)), since="3"),
    Layer(layers.STFTSpectrogram(frame_length=6)(AUDIO), since="3"),
    Layer(layers.STFTSpectrogram("psd", 6, 4, padding="same", expand_dims=True)(AUDIO), since="3"),
    Layer(layers.STFTSpectrogram("stft", 6, data_format=FIRST)(reals(2, 20)), since="3.16"),
    Layer(layers.STFTSpectrogram("angle", 4, expand_dims=True, data_format=FIRST)(fractions(2, 20)), since="3.16"),
    Layer(layers.Conv1D(3, 4, kernel_initializer=initializers.STFT("imag"))(reals(8, 1)), since="3"),
    Layer(layers.Pipeline([layers.Rescaling(0.5), layers.RandomFlip()])(PHOTOS), since="3", draws=True),
]

# None may act in a prediction. A range of one value leaves nothing to draw, so training agrees too.
AUGMENTATION = [
    Layer(layers.RandomFlip("horizontal")(PHOTOS), draws=True),
    Layer(layers.RandomCrop(6, 6)(PHOTOS)),
    Layer(layers.RandomRotation((0.1, 0.1))(PHOTOS)),
    Layer(layers.RandomTranslation((0.2, 0.2), (-0.3, -0.3))(PHOTOS)),
    Layer(layers.RandomZoom((0.3, 0.3), (-0.2, -0.2), fill_mode="constant")(PHOTOS)),
    Layer(layers.RandomShear(0.3, 0.2)(PHOTOS), since="3", draws=True, keras_fault="3.15 refuses the range that it saves"),
    Layer(layers.RandomErasing()(PHOTOS), since="3", draws=True),
    Layer(layers.RandomBrightness((0.2, 0.2))(PHOTOS), h5_fault=NO_H5),
    Layer(layers.RandomContrast(0.5)(PHOTOS), draws=True),
    Layer(layers.RandomSaturation((0.3, 0.3))(PHOTOS), since="3", h5_fault=NO_H5),
    Layer(layers.RandomHue(0.4)(PHOTOS), since="3", draws=True),
    Layer(layers.RandomColorJitter(brightness_factor=0.3, hue_factor=0.2)(PHOTOS), since="3", draws=True),
    Layer(layers.RandomColorDegeneration((0.6, 0.6))(PHOTOS), since="3", h5_fault=NO_H5),
    Layer(layers.RandomGrayscale(1.0)(PHOTOS), since="3"),
    Layer(layers.RandomInvert((1.0, 1.0))(PHOTOS), since="3"),
    Layer(layers.RandomPosterization((3, 3))(PHOTOS), since="3", h5_fault=NO_H5),
    Layer(layers.RandomSharpness((0.8, 0.8))(PHOTOS), since="3", h5_fault=NO_H5),
    Layer(layers.Solarization(0.2, 0.6)(PHOTOS), since="3", draws=True, h5_fault=NO_H5),
    # On its own, Keras takes its output for its input.
    Layer(layers.Pipeline([layers.Rescaling(0.8), layers.Equalization(bins=64)])(PHOTOS), since="3"),
    Layer(layers.RandomGaussianBlur((1.0, 1.0), 3, (0.8, 0.8))(PHOTOS), since="3"),
    Layer(layers.RandomGaussianBlur((1.0, 1.0), (3, 5), (0.8, 0.8))(PHOTOS), since="3.16"),
    Layer(layers.RandomPerspective(scale=0.5)(PHOTOS), since="3", draws=True),
    Layer(layers.RandomElasticTransform(scale=0.5)(PHOTOS), since="3", draws=True),
    Layer(layers.MixUp(0.5)(PHOTOS), since="3", draws=True),
    Layer(layers.CutMix(0.5)(PHOTOS), since="3", draws=True),
    Layer(layers.Mosaic(0.5)(PHOTOS), since="3.16", draws=True),
    Layer(layers.RandAugment(num_ops=1)(PHOTOS), since="3", draws=True),
    Layer(layers.AugMix(num_chains=2, chain_depth=1)(PHOTOS), since="3", draws=True),
    Layer(legacy_layers.RandomHeight(0.0)(PHOTOS), since="3"),
    Layer(legacy_layers.RandomWidth(0.0)(PHOTOS), since="3"),
]
# fmt: on

CASES = [
    *CORE,
    *ACTIVATIONS,
    *CONVOLUTIONS,
    *POOLING,
    *NORMALIZATION,
    *RECURRENT,
    *ATTENTION,
    *MERGING,
    *RESHAPING,
    *NOISE,
    *PREPROCESSING,
    *AUGMENTATION,
]
