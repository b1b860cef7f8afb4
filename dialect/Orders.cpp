#include "dialect/Orders.h"

using namespace gnnc;
using namespace gnnc::gnn;
using mlir::ArrayAttr;

std::string gnn::keyOf(Operation *Argument) {
  if (auto Field = llvm::dyn_cast<FieldOp>(Argument))
    return "field " + setOf(Field).str() + "." + Field.getName().str();
  ArgumentAttr What = llvm::cast<ArgumentOpInterface>(Argument).getArgument();
  if (What.getKind() == ArgumentKind::Epoch)
    return "epoch";
  return (llvm::isa<InputOp>(Argument) ? "seed " : "param ") +
         What.getName().str();
}

static bool listsName(ArrayAttr Names, llvm::StringRef Name) {
  return llvm::is_contained(Names.getAsValueRange<mlir::StringAttr>(), Name);
}

bool Order::seeds(llvm::StringRef Output) const {
  return !Seeded || listsName(Seeded, Output);
}

bool Order::reaches(Operation *Argument) const {
  return !Reached || listsName(Reached, keyOf(Argument));
}

llvm::SmallVector<Order> gnn::ordersOf(Operation *Op) {
  auto Given = Op->getParentOfType<mlir::ModuleOp>()->getAttrOfType<ArrayAttr>(
      OrdersAttr);
  if (!Given)
    return {Order()};
  return llvm::map_to_vector(Given.getAsRange<ArrayAttr>(), [](ArrayAttr Pair) {
    return Order{llvm::cast<ArrayAttr>(Pair[0]),
                 llvm::cast<ArrayAttr>(Pair[1])};
  });
}

bool gnn::areOrders(mlir::Attribute Value) {
  auto AreNames = [](mlir::Attribute Each) {
    auto Names = llvm::dyn_cast<ArrayAttr>(Each);
    return Names && llvm::all_of(Names, llvm::IsaPred<mlir::StringAttr>);
  };
  auto All = llvm::dyn_cast<ArrayAttr>(Value);
  return All && !All.empty() && llvm::all_of(All, [&](mlir::Attribute Each) {
           auto Pair = llvm::dyn_cast<ArrayAttr>(Each);
           return Pair && Pair.size() == 2 && llvm::all_of(Pair, AreNames);
         });
}
