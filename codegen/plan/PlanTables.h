// Gives the dialect's sets, maps and types their numbers in a plan.

#ifndef GNNC_CODEGEN_PLAN_PLANTABLES_H
#define GNNC_CODEGEN_PLAN_PLANTABLES_H

#include "dialect/GnnOps.h"
#include "runtime/abi/Plan.h"

namespace gnnc::codegen {

class PlanTables {
public:
  explicit PlanTables(plan::Plan &Plan) : Plan(Plan) {}

  /// Null gives plan::None.
  SetId set(gnn::SetAttr Set);
  MapId map(gnn::MapAttr Map);
  int list(const plan::WorkList &Cuts);
  int extent(plan::Extent Count);

  /// A buffer with a row of this type's shape for each row of its set.
  plan::Buffer buffer(plan::BufferKind Kind, gnn::RowsType Type);

private:
  plan::Plan &Plan;
  llvm::DenseMap<mlir::Attribute, SetId> Sets;
  llvm::DenseMap<mlir::Attribute, MapId> Maps;
};

} // namespace gnnc::codegen

#endif
