// The passes. Pipeline.cpp gives their order, and each file says what its pass
// does.

#ifndef GNNC_PASSES_PASSES_H
#define GNNC_PASSES_PASSES_H

#include "dialect/GnnOps.h"

namespace gnnc::gnn {

void assignHops(ModelOp Model);
void formPrograms(ModelOp Model);

void stabilize(ProgramOp Program);
void expandSoftmax(ProgramOp Program);
void simplify(ProgramOp Program);
void hoistNodeWork(ProgramOp Program);
void splitLinearMaps(ProgramOp Program);
void sinkLinearMaps(ProgramOp Program);
void groupRelations(ProgramOp Program);
void factorScores(ProgramOp Program);
void orderByCost(ProgramOp Program);
void addSparsePrograms(ProgramOp Program);

void carryEdgeValues(ProgramOp Program);
void differentiate(ProgramOp Program);

void tileEdgeProducts(ProgramOp Program);
void selectProducts(ProgramOp Program);
void fuseSoftmax(ProgramOp Program);
void readFeaturesInPlace(ProgramOp Program);
void saveEdgeScalars(ProgramOp Program);
void markInvariants(ProgramOp Program);
void fuseKernels(ProgramOp Program);

/// `Half` is f16 or bf16. Tensor cores need both sides of a product in it.
void assignPrecision(ProgramOp Program, mlir::Type Half, bool TensorCores);
void planBuffers(ProgramOp Program);

/// On the copy of a model that takes batches of seeds, and on its programs: the
/// set of the seeds.
inline constexpr llvm::StringLiteral SeedsAttr = "seeds";
/// On the module, if there is no such copy: why not.
inline constexpr llvm::StringLiteral NotSampledAttr = "gnn.not_sampled_because";
/// On the module: the data has a time field, so links may be ranked under a
/// time bound.
inline constexpr llvm::StringLiteral TimedAttr = "gnn.timed";
/// On the copy: a metric is on another set, so it cannot evaluate.
inline constexpr llvm::StringLiteral NoEvaluationAttr = "no_evaluation";
/// On an op whose value changes only with the data.
inline constexpr llvm::StringLiteral OnceAttr = "invariant";
/// On a total that ranks add up: "loss" or "statistic".
inline constexpr llvm::StringLiteral AcrossRanksAttr = "across_ranks";
/// On a field that may be empty.
inline constexpr llvm::StringLiteral LabelAttr = "label";
/// On an edge value that a kernel stores: why it must.
inline constexpr llvm::StringLiteral StoredBecauseAttr = "stored_because";
/// On a kernel: why it is not part of an earlier one.
inline constexpr llvm::StringLiteral ApartBecauseAttr = "apart_because";
/// On a kernel: for each result, the number of the last kernel that reads it.
inline constexpr llvm::StringLiteral LiveUntilAttr = "live_until";
/// On a tiled product or outer sum: the type in which tensor cores multiply.
inline constexpr llvm::StringLiteral MultiplyInAttr = "multiply_in";

} // namespace gnnc::gnn

#endif
