// `Encoder`. `cornu/_encoder.py` has the interface.

#include "cornu/features/encoder.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "cornu/framework/options.h"
#include "cornu/layers/network.h"
#include "models.h"
#include "parts.h"

namespace cornu::python {
namespace {

using Names = std::vector<std::string>;
using PlainRow = std::map<std::string, std::variant<double, std::string>>;

DataSource source_of_cells(const Names& names, const std::vector<Names>& rows, bool has_floats) {
  return CsvTable::from_cells("the table", names, rows,
                              {.decimal = has_floats ? std::optional('.') : std::nullopt});
}

EncoderOptions options_of(const std::string& json) {
  EncoderOptions options;
  ConfigReader given(Config::from_json(json));
  const auto read = [&](std::string_view name, auto& option) { option = given.take(name, option); };
  read("target", options.target);
  read("ignore", options.ignore);
  read("categories", options.categories);
  read("numbers", options.numbers);
  read("words", options.words);
  read("group", options.group);
  read("window", options.window);
  read("horizon", options.horizon);
  read("validation_split", options.holdout.share);
  if (const auto task = given.take<std::optional<std::string>>("task")) {
    if (task != "classification" && task != "regression") {
      throw ValueError(R"(the task must be "classification" or "regression", but is ")", *task,
                       '"');
    }
    options.task = task == "regression" ? Task::regression : Task::classification;
  }
  given.finish();
  return options;
}

Tree all_of(const Samples& samples) {
  const Batch batch = samples.first(samples.count());
  return {batch.x, batch.y};
}

/// The training samples, those that were held out, and a model that makes features of the inputs.
nb::tuple fit_encoder(Encoder& self, const DataSource& source, const std::string& json) {
  Encoder fitted = self;  // Other threads may use `self` meanwhile.
  const TrainingData data = without_gil([&] { return fitted.fit(source, options_of(json)); });
  self = fitted;
  nb::object preprocessing = nb::none();
  if (data.description.preprocess) {
    const Tensor x = input(data.description.input.shape, {.dtype = data.description.input.dtype});
    preprocessing = nb::cast(SharedModel(Model(make<Network>(x, data.description.preprocess(x)))));
  }
  return nb::make_tuple(from_tree(all_of(data.training)),
                        from_tree(data.validation ? all_of(*data.validation) : Tree()),
                        preprocessing);
}

nb::object encode(const Encoder encoder, const std::vector<PlainRow>& plain) {
  return from_tree(without_gil([&] {
    std::vector<Row> rows(plain.size());
    for (std::size_t i = 0; i < plain.size(); ++i) {
      for (const auto& [name, value] : plain[i]) {
        rows[i][name] = std::visit([](const auto& cell) { return Cell(cell); }, value);
      }
    }
    return encoder.encode_inputs(rows);
  }));
}

nb::list decode(const Encoder& self, nb::handle outputs) {
  nb::list answers;
  for (const Answer& answer : self.decode(to_tree(outputs, {}))) {
    answers.append(nb::make_tuple(answer.label, *answer.names, answer.values));
  }
  return answers;
}

}  // namespace

void bind_encoder(nb::module_& core) {
  nb::class_<DataSource>(core, "DataSource")
      .def(nb::init<std::string>())
      .def_static("of_cells", source_of_cells);
  nb::class_<Encoder>(core, "Encoder")
      .def(nb::init<>())
      .def_static("of",
                  [](const SharedModel& model) {
                    return model.read([](const Model& read) { return Encoder(read); });
                  })
      .def("fit", fit_encoder)
      .def("store_in",
           [](const Encoder self, SharedModel& model) {
             model.write([&](Model& written) { self.store_in(written); });
           })
      .def("read",
           [](const Encoder self, const DataSource& source) {
             return from_tree(without_gil([&] { return all_of(self.read(source)); }));
           })
      .def("read_inputs",
           [](const Encoder self, const DataSource& source) {
             return from_tree(without_gil([&] { return all_of(self.read_inputs(source))[0]; }));
           })
      .def("encode", encode)
      .def("decode", decode)
      .def_prop_ro("classes", &Encoder::classes)
      .def_prop_ro("targets", &Encoder::targets)
      .def_prop_ro("columns", [](const Encoder& self) {
        Names names;
        for (const EncodedColumn& column : self.columns()) names.push_back(column.name);
        return names;
      });
}

}  // namespace cornu::python
