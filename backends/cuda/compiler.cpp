#include "compiler.h"

#include <iterator>

#include "status.h"

namespace cornu::detail::gpu {
namespace {

void destroy_program(nvrtcProgram program) { nvrtcDestroyProgram(&program); }

std::string log_of(nvrtcProgram program) {
  std::size_t size = 0;
  CORNU_CHECK(nvrtcGetProgramLogSize, program, &size);
  std::string log(size, '\0');
  CORNU_CHECK(nvrtcGetProgramLog, program, log.data());
  return log;
}

}  // namespace

std::string compile(const std::string& source, int architecture) {
  Owned<nvrtcProgram, destroy_program> program;
  CORNU_CHECK(nvrtcCreateProgram, program.out(), source.c_str(), "cornu.cu", 0, nullptr, nullptr);
  const std::string target = "--gpu-architecture=sm_" + std::to_string(architecture);
  // As on the CPU, denormals are flushed, and a product is rounded before it is added to.
  const char* const options[] = {target.c_str(),
                                 "--std=c++17",
                                 "--ftz=true",
                                 "--fmad=false",
                                 "--device-as-default-execution-space",
                                 "--disable-warnings"};
  const nvrtcResult status = nvrtcCompileProgram(program, std::size(options), options);
  if (status != NVRTC_SUCCESS) {
    fail("nvrtcCompileProgram", (nvrtcGetErrorString(status) + ('\n' + log_of(program))).c_str());
  }
  std::size_t size = 0;
  CORNU_CHECK(nvrtcGetCUBINSize, program, &size);
  std::string cubin(size, '\0');
  CORNU_CHECK(nvrtcGetCUBIN, program, cubin.data());
  return cubin;
}

}  // namespace cornu::detail::gpu
