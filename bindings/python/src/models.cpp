// `Model` and `Predictor`. Options and logs cross as JSON; `cornu/_models.py` has the interface.

#include "models.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <chrono>

#include "cornu/framework/internal/tensor_body.h"
#include "cornu/framework/ops/math.h"
#include "cornu/framework/options.h"
#include "cornu/models/predictor.h"
#include "parts.h"

namespace cornu::python {
namespace {

Tree samples_of(nb::handle arrays) { return to_tree(arrays, {.narrow = false, .borrow = true}); }

/// Lets Python handle signals between steps, so that Ctrl-C ends a run with `KeyboardInterrupt`.
class HandleSignals final : public Callback {
  using Clock = std::chrono::steady_clock;

  void on_train_batch_end(std::int64_t) override { check(); }
  void on_test_batch_end(std::int64_t) override { check(); }

  // Seldom, since a busy Python thread keeps the GIL for 5 ms.
  void check() {
    if (Clock::now() < next_check_) return;
    const nb::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    next_check_ = Clock::now() + std::chrono::milliseconds(100);
  }

  Clock::time_point next_check_;
};

std::string fit(SharedModel& self, nb::handle samples, nb::handle validation,
                const std::string& json) {
  const Tree data = samples_of(samples);
  FitOptions options = {.callbacks = {make<HandleSignals>()}, .sample_weight = data[2]};
  if (const Tree held_out = samples_of(validation); !held_out.is_none()) {
    options.validation_data = {held_out[0], held_out[1], held_out[2]};
  }
  ConfigReader given(Config::from_json(json));
  const auto read = [&](std::string_view name, auto& option) { option = given.take(name, option); };
  read("batch_size", options.batch_size);
  read("epochs", options.epochs);
  read("verbose", options.verbose);
  read("validation_split", options.validation_split);
  read("shuffle", options.shuffle);
  read("class_weight", options.class_weight);
  read("initial_epoch", options.initial_epoch);
  given.finish();
  return self.write(
      [&](Model& model) { return to_config(model.fit(data[0], data[1], options)).to_json(); });
}

std::string evaluate(SharedModel& self, nb::handle samples,
                     std::optional<std::int64_t> batch_size) {
  const Tree data = samples_of(samples);
  const EvaluateOptions options = {
      .batch_size = batch_size, .sample_weight = data[2], .callbacks = {make<HandleSignals>()}};
  return self.write(
      [&](Model& model) { return to_config(model.evaluate(data[0], data[1], options)).to_json(); });
}

/// A `Predictor` that allocates its results, and that threads take turns at.
class SingleCalls {
 public:
  SingleCalls(const SharedModel& model, nb::handle example)
      : example_(to_tree(example, {})),
        predictor_(model.read([&](const Model& read) { return Predictor(read, example_); })) {}

  std::vector<Tensor> run(nb::handle arrays) {
    Tree given = samples_of(arrays);
    if (given.is_dict() && example_.is_dict() && given.size() == example_.size()) {
      std::vector<std::pair<std::string, Tree>> in_order;
      for (const std::string& key : example_.keys()) in_order.emplace_back(key, given[key]);
      given = Tree::dict(in_order);
    }
    if (!given.matches(example_,
                       [](const Tensor& a, const Tensor& b) { return a.shape() == b.shape(); })) {
      throw ShapeError("this Predictor was made for ", describe(example_), ", but got ",
                       describe(given));
    }
    return locked([&] { return compute(given.flatten()); });
  }

  void reset_state() {
    locked([&] { predictor_.reset_state(); });
  }

  void update_weights(const SharedModel& model) {
    model.read([&](const Model&) {
      const std::scoped_lock lock(mutex_);
      predictor_.update_weights();
    });
  }

 private:
  template <typename Work>
  std::invoke_result_t<Work> locked(const Work& work) {
    const nb::gil_scoped_release released;
    const std::scoped_lock lock(mutex_);
    return work();
  }

  template <typename Buffer>
  static Buffer buffer_of(const Tensor& tensor) {
    Buffer buffer = std::span<float>();
    buffer.data = detail::data_of(tensor);
    buffer.size = static_cast<std::size_t>(tensor.size());
    buffer.dtype = tensor.dtype();
    return buffer;
  }

  std::vector<Tensor> compute(std::vector<Tensor> inputs) {
    std::vector<InputBuffer> read;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      inputs[i] = cast(inputs[i], predictor_.inputs()[i].dtype);
      read.push_back(buffer_of<InputBuffer>(inputs[i]));
    }
    std::vector<Tensor> outputs;
    std::vector<OutputBuffer> written;
    for (const TensorSpec& spec : predictor_.outputs()) {
      written.push_back(buffer_of<OutputBuffer>(outputs.emplace_back(detail::allocate(spec))));
    }
    predictor_.run_all(read, written);
    return outputs;
  }

  Tree example_;
  Predictor predictor_;
  std::mutex mutex_;
};

}  // namespace

void bind_models(nb::module_& core) {
  using Path = const std::string&;
  nb::class_<SharedModel>(core, "Model")
      .def("compile",
           [](SharedModel& self, const std::string& json) {
             self.write([&](Model& model) { model.compile_from_config(Config::from_json(json)); });
           })
      .def("fit", fit, nb::arg("samples"), nb::arg("validation").none(), nb::arg("options"))
      .def("evaluate", evaluate, nb::arg("samples"), nb::arg("batch_size").none())
      .def(
          "predict",
          [](const SharedModel& self, nb::handle x, std::optional<std::int64_t> batch_size) {
            const Tree inputs = samples_of(x);
            return from_tree(
                self.read([&](const Model& model) { return model.predict(inputs, {batch_size}); }));
          },
          nb::arg("x"), nb::arg("batch_size").none())
      .def("save", [](const SharedModel& self,
                      Path path) { self.read([&](const Model& model) { model.save(path); }); })
      .def("load_weights",
           [](SharedModel& self, Path path) {
             self.write([&](Model& model) { model.load_weights(path); });
           })
      .def("summary", [](const SharedModel& self) {
        return self.read([](const Model& model) { return model.summary(); });
      });
  core.def("load_model",
           [](Path path, bool compile, const std::map<std::string, std::string>& lambdas) {
             return without_gil([&] {
               return SharedModel(load_model(path, {.compile = compile, .lambdas = lambdas}));
             });
           });
  nb::class_<SingleCalls>(core, "Predictor")
      .def(nb::init<const SharedModel&, nb::handle>())
      .def("run", &SingleCalls::run)
      .def("reset_state", &SingleCalls::reset_state)
      .def("update_weights", &SingleCalls::update_weights);
}

}  // namespace cornu::python
