// Keeps held-out graphs out of the statistics of `batch_norm`. A batch of
// graphs simply leaves them out, so only a model that may have to take all
// graphs in each step pays for a mask.

#include "dialect/Fields.h"
#include "frontend/check/Evaluate.h"

namespace gnnc::frontend {
namespace {

/// The graph set and its node sets.
llvm::SmallVector<llvm::StringRef> setsIn(const plan::Model &Declared,
                                          const plan::Table &Graphs) {
  llvm::SmallVector<llvm::StringRef> Names{Graphs.Name};
  for (const plan::Table &Nodes : Declared.Tables)
    if (Nodes.Graphs == Graphs.Name)
      Names.push_back(Nodes.Name);
  return Names;
}

/// False only if the runtime can batch the graphs, whatever the data.
bool mayTakeAllGraphs(const plan::Model &Declared, gnn::ModelOp Model,
                      llvm::ArrayRef<llvm::StringRef> Sets) {
  const auto IsInside = [&](llvm::StringRef Name) {
    return llvm::is_contained(Sets, Name);
  };
  const auto MayLeaveGraph = [&](const plan::Table &Edges) {
    return IsInside(Edges.Source) != IsInside(Edges.Destination) ||
           Edges.Source == Sets.front() || Edges.Destination == Sets.front();
  };
  const auto IsOutside = [&](gnn::LossOp Loss) {
    const gnn::SetAttr Set = gnn::commonSet(Loss->getOperands());
    return Set &&
           !IsInside((Set.isEdges() ? Set.getDestinationSet() : Set).getName());
  };
  return !Declared.Scored.Table.empty() ||
         llvm::any_of(Declared.Tables, MayLeaveGraph) ||
         llvm::any_of(Model.getOps<gnn::LossOp>(), IsOutside) ||
         llvm::any_of(Declared.Parameters, [&](const plan::Parameter &Each) {
           return IsInside(Each.Table);
         });
}

} // namespace

void markCountedRows(Context &Ctx, gnn::ModelOp Model) {
  if (Model.getOps<gnn::BatchNormOp>().empty())
    return;
  mlir::NamedAttrList Masks;
  for (const plan::Table &Graphs : Ctx.Declared.Tables) {
    if (Graphs.Kind != plan::TableKind::Graphs)
      continue;
    const auto Sets = setsIn(Ctx.Declared, Graphs);
    if (mayTakeAllGraphs(Ctx.Declared, Model, Sets))
      for (const llvm::StringRef Name : Sets)
        Masks.append(Name, mlir::StringAttr::get(Ctx.ir(), plan::CountedField));
  }
  if (!Masks.empty())
    Model.setCountedRowsAttr(Masks.getDictionary(Ctx.ir()));
}

} // namespace gnnc::frontend
