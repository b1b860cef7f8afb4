#include "dialect/Fields.h"

#include "dialect/OpKinds.h"

#include "mlir/IR/AttrTypeSubElements.h"

using namespace gnnc;
using namespace gnnc::gnn;

llvm::SmallVector<FieldRead, 1> gnn::fieldsRead(Operation *Op) {
  llvm::SmallVector<FieldRead, 1> Found;
  if (auto Field = llvm::dyn_cast<FieldOp>(Op))
    Found.push_back({setOf(Field), Field.getName()});
  if (auto Whole = mapOf(Op))
    Whole.walk([&](MapAttr Map) {
      if (Map.getKind() == MapKind::Field)
        Found.push_back({Map.getFrom(), Map.getName()});
    });
  return Found;
}

void gnn::renameFields(Operation *Op,
                       llvm::function_ref<std::string(FieldRead)> NewName) {
  if (auto Field = llvm::dyn_cast<FieldOp>(Op))
    Field.setName(NewName({setOf(Field), Field.getName()}));
  if (!mapOf(Op))
    return;
  mlir::AttrTypeReplacer Replacer;
  Replacer.addReplacement([&](MapAttr Map) {
    if (Map.getKind() != MapKind::Field)
      return Map;
    return MapAttr::field(NewName({Map.getFrom(), Map.getName()}),
                          Map.getFrom(), Map.getTo().getSize());
  });
  Replacer.replaceElementsIn(Op, /*replaceAttrs=*/true, /*replaceLocs=*/false,
                             /*replaceTypes=*/true);
}
