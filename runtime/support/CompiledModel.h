#ifndef GNNC_RUNTIME_SUPPORT_COMPILEDMODEL_H
#define GNNC_RUNTIME_SUPPORT_COMPILEDMODEL_H

#include "runtime/abi/Plan.h"

namespace gnnc {

/// The sections that the compiler made of a model.
class CompiledModel {
public:
  /// `Bytes` end with a GnncTrailer, and must outlive this. Throws an Error if
  /// there are no sections, or if they are damaged.
  explicit CompiledModel(std::string_view Bytes);

  const plan::Plan &plan() const { return Plan; }
  std::string_view host() const { return Host; }
  /// Without its NUL, which follows it. Empty without CUDA.
  std::string_view ptx() const { return Ptx; }

private:
  plan::Plan Plan;
  std::string_view Host, Ptx;
};

} // namespace gnnc

#endif
