#include "dialect/Categories.h"

using namespace gnnc;
using namespace gnnc::gnn;

MapAttr gnn::categoryOf(MapAttr Map) {
  while (Map.getKind() == MapKind::Compose)
    Map = llvm::cast<MapAttr>(Map.getParts()[1]);
  return Map.getKind() == MapKind::Field ? Map : MapAttr();
}

bool gnn::passesNumberOn(mlir::OpOperand &Operand) {
  Operation *Op = Operand.getOwner();
  if (auto Apply = llvm::dyn_cast<ApplyOp>(Op))
    return Apply.getFn() == Fn::Where && Operand.getOperandNumber() > 0;
  return llvm::isa<GatherOp, BroadcastOp, ReshapeOp>(Op);
}

bool gnn::isOneHot(Operation *Op) {
  auto Apply = llvm::dyn_cast<ApplyOp>(Op);
  if (!Apply || Apply.getFn() != Fn::Eq)
    return false;
  auto Numbers = Apply.getOperand(1).getDefiningOp<ConstantOp>();
  return Numbers && widthOf(Numbers) > 1 &&
         llvm::equal(Numbers.getValue(), llvm::seq(widthOf(Numbers)),
                     [](double Given, int64_t Position) {
                       return Given == static_cast<double>(Position);
                     });
}
