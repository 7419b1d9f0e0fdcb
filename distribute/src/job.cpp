#include "cornu/base/plugins.h"
#include "cornu/distribute/collectives.h"
#include "transport.h"

namespace cornu {
namespace {

detail::Transport& load_transport() {
  const base::PluginSymbol found =
      base::find_in_plugin("libcornu_mpi.so", "cornu_create_transport");
  if (found.address == nullptr) {
    throw UnsupportedError(
        "running on several ranks needs the module libcornu_mpi.so, which ",
        found.problem.empty() ? "was not found" : "cannot be loaded: " + found.problem,
        ". Install Open MPI (libopenmpi-dev and openmpi-bin), and build cornu again.");
  }
  const auto fail = [](const char* problem) { throw Error("MPI: ", problem, '.'); };
  return *reinterpret_cast<detail::CreateTransport*>(found.address)(fail);
}

}  // namespace

detail::Transport& detail::transport() {
  static Transport& joined = load_transport();
  return joined;
}

int distribute::rank() { return detail::transport().rank(); }

int distribute::size() { return detail::transport().size(); }

}  // namespace cornu
