// The traits of GnnTraits.td, which says what each means.

#ifndef GNNC_DIALECT_TRAITS_H
#define GNNC_DIALECT_TRAITS_H

#include "mlir/IR/OpDefinition.h"

namespace gnnc::gnn {
namespace trait {

#define GNNC_TRAIT(Name)                                                       \
  template <typename Op>                                                       \
  class Name : public mlir::OpTrait::TraitBase<Op, Name> {}
GNNC_TRAIT(Leaf);
GNNC_TRAIT(RowWise);
GNNC_TRAIT(StaysOnSet);
GNNC_TRAIT(ReadsThroughMap);
GNNC_TRAIT(CombinesGroups);
GNNC_TRAIT(SumsRows);
GNNC_TRAIT(Normalises);
GNNC_TRAIT(KeepsColumns);
GNNC_TRAIT(MixesColumns);
GNNC_TRAIT(Memory);
GNNC_TRAIT(View);
GNNC_TRAIT(Computed);
GNNC_TRAIT(InModel);
GNNC_TRAIT(InProgram);
GNNC_TRAIT(InFunction);
GNNC_TRAIT(InKernel);
GNNC_TRAIT(Differentiable);
GNNC_TRAIT(CopiesElements);
GNNC_TRAIT(SharesMemory);
GNNC_TRAIT(NoCode);
GNNC_TRAIT(ReadsPiecemeal);
GNNC_TRAIT(AlwaysFinite);
GNNC_TRAIT(FixedByData);
GNNC_TRAIT(NeedsRegisters);
#undef GNNC_TRAIT

mlir::LogicalResult verifyDeclared(mlir::Operation *Op);

template <typename Op>
class Declared : public mlir::OpTrait::TraitBase<Op, Declared> {
public:
  static mlir::LogicalResult verifyTrait(mlir::Operation *Any) {
    return verifyDeclared(Any);
  }
};

} // namespace trait

/// False for null, which is what defines an argument.
template <template <typename> class Trait> bool is(mlir::Operation *Op) {
  return Op && Op->hasTrait<Trait>();
}

} // namespace gnnc::gnn

#endif
