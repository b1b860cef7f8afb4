#ifndef GNNC_RUNTIME_CLI_TRAINERFILE_H
#define GNNC_RUNTIME_CLI_TRAINERFILE_H

#include "runtime/abi/Plan.h"
#include "runtime/support/MappedFile.h"

namespace gnnc {

/// The sections that the compiler appended to this executable.
class TrainerFile {
public:
  /// Throws an Error if there are none, or if they are damaged.
  TrainerFile();

  const plan::Plan &plan() const { return Plan; }
  std::string_view host() const { return Host; }
  /// Without its NUL, which follows it. Empty without CUDA.
  std::string_view ptx() const { return Ptx; }

private:
  MappedFile File;
  plan::Plan Plan;
  std::string_view Host, Ptx;
};

} // namespace gnnc

#endif
