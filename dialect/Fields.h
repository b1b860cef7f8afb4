// The fields of the data that ops read, directly or through their maps.

#ifndef GNNC_DIALECT_FIELDS_H
#define GNNC_DIALECT_FIELDS_H

#include "dialect/GnnOps.h"

namespace gnnc::gnn {

struct FieldRead {
  /// The set that it is read on, which may be derived from its table's.
  SetAttr Set;
  llvm::StringRef Name;

  /// As `set.field`.
  std::string path() const { return (Set.getTableName() + "." + Name).str(); }
};

llvm::SmallVector<FieldRead, 1> fieldsRead(Operation *Op);

/// Makes the op read, for each field, the one of the same table that `NewName`
/// gives.
void renameFields(Operation *Op,
                  llvm::function_ref<std::string(FieldRead)> NewName);

} // namespace gnnc::gnn

#endif
