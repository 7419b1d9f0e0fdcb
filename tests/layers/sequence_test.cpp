#include "cornu/framework/function.h"
#include "cornu/framework/gradient_tape.h"
#include "cornu/framework/internal/trace.h"
#include "cornu/framework/ops.h"
#include "cornu/layers/attention.h"
#include "cornu/layers/batch_normalization.h"
#include "cornu/layers/embedding.h"
#include "cornu/layers/network.h"
#include "cornu/layers/recurrent.h"
#include "cornu/layers/registry.h"
#include "cornu/layers/wrappers.h"
#include "support/expect.h"

namespace cornu::testing {
namespace {

using ::testing::HasSubstr;

Tensor numbers(const Shape& shape) { return random::uniform(shape, -1, 1, DType::float32, 11); }

// Its output is twice its state, which is the sum of the inputs so far.
class Summing : public RNNCell {
  Tree get_initial_state(const Shape& input) const override { return {zeros(input)}; }

  CellResult step(const Tensor& x, const Tree& states) override {
    const Tensor total = states[0] + x;
    return {2 * total, {total}};
  }
};

class Sequences : public EagerAndCompiled {
 protected:
  const Tensor counts_ = reshape(tensor({{1.0, 2.0, 3.0}, {4.0, 5.0, 6.0}}), {2, 3, 1});
  const Tensor x_ = numbers({2, 4, 3});
};
RUN_BOTH_WAYS(Sequences);

TEST_P(Sequences, DynamicRnnRunsAUsersCellUpToEachLength) {
  const Ref<Summing> cell = make<Summing>();
  const auto body = [&](const Tree& x) -> Tree {
    const CellResult result = dynamic_rnn(
        cell, x, {.initial_state = tensor({{10.0}, {20.0}}), .sequence_length = tensor({3, 1})});
    return {squeeze(result.output, 2), result.states[0]};
  };
  EXPECT_TRUE(near(run(body, counts_),
                   {tensor({{22.0, 26.0, 32.0}, {48.0, 0.0, 0.0}}), tensor({{16.0}, {24.0}})}));
}

TEST_P(Sequences, MaskedStepsRepeatTheOutputOrGiveZeros) {
  const Tensor mask = tensor({{true, false, true}, {true, true, false}});
  const auto outputs = [&](RNNOptions options) {
    options.cell = make<Summing>();
    const Ref<RNN> rnn = make<RNN>(options);
    return squeeze(run([&](const Tree& x) { return rnn(x, {.mask = mask}); }, counts_), -1);
  };
  EXPECT_TRUE(near(outputs({}), tensor({8.0, 18.0})));
  EXPECT_TRUE(near(outputs({.zero_output_for_mask = true}), tensor({8.0, 0.0})));
  EXPECT_TRUE(near(outputs({.return_sequences = true, .go_backwards = true}),
                   tensor({{6.0, 6.0, 8.0}, {0.0, 10.0, 18.0}})));
}

TEST_P(Sequences, LeadingMaskedStepsGiveZerosAndKeepTheInitialState) {
  const Ref<GRU> gru = make<GRU>({.units = 1, .return_state = true, .go_backwards = true});
  const Tensor mask = tensor({{false, false, false}, {false, true, false}});
  const auto body = [&](const Tree& x) {
    return gru(x, {.initial_state = ones({2, 1}), .mask = mask});
  };
  const Tensor second = gru(full({1, 1, 1}, 5), {.initial_state = ones({1, 1})})[0];
  EXPECT_TRUE(near(run(body, counts_),
                   {concatenate({zeros({1, 1}), second}), concatenate({ones({1, 1}), second})}));
}

TEST_P(Sequences, AStatefulLayerFedStepByStepEqualsOneCall) {
  const Ref<LSTM> whole = make<LSTM>({.units = 5});
  const Ref<LSTM> stepped = make<LSTM>({.units = 5, .stateful = true});
  const Tensor expected = whole(x_);
  stepped(input({1, 3}, {.batch_size = 2}));
  stepped->set_weights(whole->get_weights());
  for (int round = 0; round < 2; ++round) {
    Tensor last;
    for (const Tensor& x : split(x_, 4, 1))
      last = run([&](const Tree& t) { return stepped(t); }, x);
    EXPECT_TRUE(near(last, expected));
    stepped->reset_state();
  }
  EXPECT_THAT(error_of([&] { stepped(zeros({3, 1, 3})); }), HasSubstr("batches of 2"));
}

TEST_P(Sequences, ACellCanBeCalledByHand) {
  const Ref<GRU> gru = make<GRU>({.units = 5});
  const Tensor expected = gru(x_);
  const auto by_hand = [&](const Tree& x) {
    Tree states = gru->cell()->get_initial_state({2, 3});
    for (const Tensor& step : unstack(x, 1)) states = gru->cell()({step, states})[1];
    return states[0];
  };
  EXPECT_TRUE(near(run(by_hand, x_), expected));
}

TEST_P(Sequences, PaddingChangesNothingInEitherDirection) {
  const Ref<Embedding> embed =
      make<Embedding>({.input_dim = 9, .output_dim = 3, .mask_zero = true});
  const Ref<Bidirectional> both =
      make<Bidirectional>({.layer = make<LSTM>({.units = 2, .return_sequences = true})});
  const Ref<MultiHeadAttention> attention =
      make<MultiHeadAttention>({.num_heads = 2, .key_dim = 3});
  const Ref<GRU> last = make<GRU>({.units = 4});
  const auto model = [&](const Tree& ids) {
    const Tensor x = both(embed(ids));
    return last(attention({x, x}));
  };
  const Tensor expected = model(tensor({{3, 1, 8}}));
  EXPECT_TRUE(near(run(model, tensor({{0, 3, 0, 1, 8, 0}})), expected));
}

TEST_P(Sequences, DropoutIsTheSameAtEachStepAndKeepsTheMean) {
  const auto one = [](const Shape& shape, DType dtype) { return ones(shape, dtype); };
  const Ref<SimpleRNN> rnn = make<SimpleRNN>({.units = 1,
                                              .activation = {},
                                              .kernel_initializer = one,
                                              .recurrent_initializer = one,
                                              .dropout = 0.5,
                                              .recurrent_dropout = 0.5,
                                              .return_sequences = true,
                                              .seed = 1});
  const Tensor y =
      run([&](const Tree& x) { return rnn(x, {.training = true}); }, ones({4000, 3, 1}));
  // With factors a and b, each 0 or 2, the outputs are a, a + ab and a + ab + abb.
  const std::vector<Tensor> steps = unstack(y, 1);
  EXPECT_TRUE(near(steps[2] - steps[1], 2 * (steps[1] - steps[0])));
  EXPECT_TRUE(near(mean(y, {0, 2}), tensor({1.0, 2.0, 4.0}), 0.06));
  EXPECT_TRUE(near(rnn(ones({1, 3, 1})), reshape(tensor({1.0, 2.0, 3.0}), {1, 3, 1})));
}

TEST_P(Sequences, TimeDistributedNormalizesEachStepOnItsOwn) {
  const Ref<BatchNormalization> inner = make<BatchNormalization>({.momentum = 0.5});
  const Ref<TimeDistributed> layer = make<TimeDistributed>({.layer = inner});
  const Tensor y = run([&](const Tree& x) { return layer(x, {.training = true}); }, counts_);
  EXPECT_TRUE(near(squeeze(y, 2), tensor({{-1.0, -1.0, -1.0}, {1.0, 1.0, 1.0}}), 1e-3));
  EXPECT_TRUE(near(inner->get_weights()[2], tensor({2.5 / 8 + 3.5 / 4 + 4.5 / 2})));
}

TEST_P(Sequences, AttentionScoresAreTheWeightsThatWereUsed) {
  const Ref<Attention> attention = make<Attention>();
  const auto body = [&](const Tree& x) -> Tree {
    const Tree both = attention({x, x}, {.return_attention_scores = true, .use_causal_mask = true});
    return {attention({x, x}, {.use_causal_mask = true}), matmul(both[1], x), triu(both[1], 1)};
  };
  const Tree results = run(body, x_);
  EXPECT_TRUE(near(results[0], results[1]));
  EXPECT_TRUE(near(results[2], zeros({2, 4, 4}), 0));
}

TEST_P(Sequences, ASlidingWindowIsABandedMask) {
  const Ref<MultiHeadAttention> plain = make<MultiHeadAttention>({.num_heads = 2, .key_dim = 3});
  const Ref<MultiHeadAttention> windowed =
      make<MultiHeadAttention>({.num_heads = 2, .key_dim = 3, .sliding_window = 2});
  const Tensor band = abs(arange(4) - expand_dims(arange(4), 1)) < 2;
  const Tree expected = plain({x_, x_}, {.attention_mask = band, .return_attention_scores = true});
  windowed({x_, x_});
  windowed->set_weights(plain->get_weights());
  const auto body = [&](const Tree& x) {
    return windowed({x, x}, {.return_attention_scores = true});
  };
  EXPECT_TRUE(near(run(body, x_), expected));
}

TEST(Recurrent, SeesNewWeightsAfterPackingTheOldOnes) {
  const Ref<LSTM> lstm = make<LSTM>({.units = 7});
  const Function predict = function([&](const Tensor& x) { return lstm(x); });
  const Tensor x = numbers({1, 6, 3});
  const Tensor before = predict(x);
  lstm->weights()[1].assign_add(full({7, 28}, 0.5));
  EXPECT_TRUE(near(predict(x), lstm(x)));
  EXPECT_FALSE(near(predict(x), before));
}

TEST(Recurrent, TheGraphDoesNotGrowWithTheSequence) {
  for (const char* activation : {"tanh", "softsign"}) {
    const Ref<LSTM> lstm = make<LSTM>({.units = 2, .activation = activation});
    const auto nodes = [&](std::int64_t steps) {
      const TensorSpec spec{{2, steps, 3}};
      const auto step = [&](detail::Inputs x) {
        GradientTape tape;
        const Tensor loss = sum(lstm(x[0]));
        return std::vector{tape.gradient(loss, lstm->weights()[1])};
      };
      return detail::trace({&spec, 1}, step).graph.nodes.size();
    };
    EXPECT_EQ(nodes(5), nodes(500)) << activation;
  }
}

TEST(Recurrent, AsInKeras3ItsFilesSkipTheMaskBesideAnInitialState) {
  const Tensor ids = input({3}, {.dtype = DType::int32});
  const Tensor state = input({2});
  const Ref<Embedding> embed =
      make<Embedding>({.input_dim = 4, .output_dim = 2, .mask_zero = true});
  const Ref<GRU> gru = make<GRU>({.units = 2});
  const Ref<Network> network =
      make<Network>(Tree{ids, state}, gru(embed(ids), {.initial_state = state}));
  const auto read = [&](const Config& config) {
    Ref<Layer> layer = deserialize_layer(config);
    layer->set_weights(network->get_weights());
    return layer;
  };
  const Tree x = {tensor({{0, 3, 0}}), ones({1, 2})};
  Config config = serialize_layer(*network);
  EXPECT_TRUE(near(read(config)(x), gru(embed(tensor({{3}})), {.initial_state = x[1]})));

  Config& last_layer = config.find("config")->find("layers")->items().back();
  last_layer.set("call_rules", Config::from_json(R"([{"ignores_mask": true}])"));
  const Tensor unmasked = gru(gather(embed->embeddings(), x[0]), {.initial_state = x[1]});
  EXPECT_TRUE(near(read(config)(x), unmasked));
  EXPECT_TRUE(near(read(serialize_layer(*read(config)))(x), unmasked));
}

TEST(Recurrent, TheForgetGateStartsOpen) {
  const Ref<LSTM> lstm = make<LSTM>({.units = 1});
  lstm(input({Shape::unknown, 2}));
  EXPECT_TRUE(near(lstm->weights()[2], tensor({0.0, 1.0, 0.0, 0.0}), 0));
}

TEST(Embeddings, HaveSparseGradients) {
  const Ref<Embedding> embed = make<Embedding>({.input_dim = 4, .output_dim = 1});
  GradientTape tape;
  const Tensor loss = sum(embed(tensor({{3.0, 1.0, 3.0}})));
  const Gradient gradient = tape.gradient(loss, embed->trainable_variables())[0];
  EXPECT_TRUE(gradient.slices().has_value());
  EXPECT_TRUE(near(gradient.dense(), tensor({{0.0}, {1.0}, {0.0}, {2.0}}), 0));
}

TEST(SequenceLayers, ExplainMisuse) {
  const Tensor x = zeros({2, 4, 3});
  const Ref<LSTM> lstm = make<LSTM>({.units = 5});
  const Ref<MultiHeadAttention> attention =
      make<MultiHeadAttention>({.num_heads = 1, .key_dim = 2});
  lstm(x);
  const std::pair<std::function<void()>, const char*> cases[] = {
      {[&] { lstm(x[0]); }, "(batch, steps, features"},
      {[&] { lstm(zeros({2, 0, 3})); }, "at least one step"},
      {[&] { lstm(zeros({2, 4, 6})); }, "built for 3 features"},
      {[&] { lstm(zeros({2, 4, 3, 3})); }, "a step has shape (2, 3, 3)"},
      {[&] { lstm(x, {.initial_state = zeros({2, 5})}); }, "expected states of"},
      {[&] { lstm(x, {.mask = ones({2, 3})}); }, "mask of (batch, steps)"},
      {[&] { lstm->cell()(x); }, "takes {input, states}"},
      {[&] { make<GRU>({.units = 1, .stateful = true})(input({4, 3})); }, "`batch_size`"},
      {[&] { make<GRU>({.units = 1, .dropout = 2}); }, "dropout"},
      {[&] { make<Bidirectional>({.layer = lstm, .backward_layer = lstm}); }, "`go_backwards`"},
      {[&] { make<ConvLSTM1D>({.filters = 1, .kernel_size = 9})(zeros({1, 2, 4, 3})); }, "not fit"},
      {[&] { make<Embedding>({.input_dim = 4, .output_dim = 1})(tensor({4})); },
       "indices in [0, 4)"},
      {[&] { attention(x); }, "pass {x, x}"},
      {[&] { attention({x, zeros({3, 4, 3})}); }, "(3, 4, 3)"},
      {[&] { attention({x, x}, {.attention_mask = ones({2, 4, 5})}); }, "must broadcast"},
      {[&] { make<Attention>()({x, x}, {.attention_mask = ones({4, 4})}); }, "attention_mask"},
      {[&] { make<GroupQueryAttention>({2, 3, 2}); }, "must divide"},
  };
  for (const auto& [action, expected] : cases) EXPECT_THAT(error_of(action), HasSubstr(expected));
}

}  // namespace
}  // namespace cornu::testing
