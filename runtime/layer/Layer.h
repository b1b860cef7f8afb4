// A compiled layer on one device.

#ifndef GNNC_RUNTIME_LAYER_LAYER_H
#define GNNC_RUNTIME_LAYER_LAYER_H

#include "runtime/layer/Direction.h"
#include "runtime/support/CompiledModel.h"

namespace gnnc {

class Layer {
public:
  /// `On` must outlive this.
  Layer(IndexWorkshop &On, const std::string &Path);

  /// JSON. "forward" and "backward" list their slots, each with its "key", its
  /// "type" and whether it is "written". "saved" has, for each saved value, the
  /// bytes of a row and a bound on its rows: a number, a table's name, or a
  /// list of "+", "*" or "min" and two such bounds.
  std::string describe() const;

  struct Binding {
    Direction::Layout Forward, Backward;
    size_t SavedBytes = 0;
  };
  Binding bind(GraphIndex &Graph, std::span<const GnncLayerPart> Parts,
               GnncLayerAllocate Allocate);

private:
  const plan::Program &program(plan::Role Role) const;

  IndexWorkshop &On;
  const std::string Bytes;
  const CompiledModel Model;
  const std::unique_ptr<Kernels> Code;

public:
  Direction Forward, Backward;
};

} // namespace gnnc

#endif
