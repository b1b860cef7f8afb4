// The fields of the data that ops read, directly or through their maps.

#ifndef GNNC_DIALECT_FIELDS_H
#define GNNC_DIALECT_FIELDS_H

#include "dialect/GnnOps.h"

namespace gnnc::gnn {

/// On a model: for each label that a loss reads from other rows than its own,
/// as `set.field`, the field that stands in for it in training.
inline constexpr llvm::StringLiteral TrainingLabelsAttr = "training_labels";
/// On a model: for each node or graph set of which only some rows count in a
/// step's statistics, the field that is 1 on those.
inline constexpr llvm::StringLiteral CountedRowsAttr = "counted_rows";

/// On a field that the runtime works out from times, always in f32.
inline constexpr llvm::StringLiteral FromTimesAttr = "from_times";
/// On such a field of scored links: it changes with the node at that end.
inline constexpr llvm::StringLiteral ReadsSourceAttr = "reads_src",
                                     ReadsDestinationAttr = "reads_dst";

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
