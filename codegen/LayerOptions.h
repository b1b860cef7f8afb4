#ifndef GNNC_CODEGEN_LAYEROPTIONS_H
#define GNNC_CODEGEN_LAYEROPTIONS_H

#include <string>

namespace gnnc::codegen {

/// For a program that another calls as a layer.
struct LayerOptions {
  /// Whether it is one. The plan then has only `Forward` and `Backward`.
  bool Wanted = false;
  bool Evaluating = false;
  /// "cpu" or "cuda", or empty for both.
  std::string Device;
  /// `gnn::OrdersAttr` as JSON, or empty for all first derivatives.
  std::string Orders;
};

} // namespace gnnc::codegen

#endif
