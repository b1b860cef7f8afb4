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
void orderContractions(ProgramOp Program);
void addSparsePrograms(ProgramOp Program);

void carryEdgeValues(ProgramOp Program);
void expandGradients(ProgramOp Program);
void differentiate(ProgramOp Program);
void dropGradientMarks(ProgramOp Program);

void tileEdgeProducts(ProgramOp Program);
void selectProducts(ProgramOp Program);
void fuseProducts(ProgramOp Program);
void fuseSoftmax(ProgramOp Program);
void readFeaturesInPlace(ProgramOp Program);
void storeEdgeValues(ProgramOp Program);
void readWeightsInPlace(ProgramOp Program);
void saveEdgeScalars(ProgramOp Program);
void markInvariants(ProgramOp Program);
/// Replaces the program by a function.
void fuseKernels(ProgramOp Program);

/// `Half` is f16 or bf16. Tensor cores need both sides of a product in it.
void assignPrecision(FunctionOp Function, mlir::Type Half, bool TensorCores);
/// Leaves a joint function as `forward`, and adds `backward` after it.
void splitBackward(FunctionOp Function);
void planBuffers(FunctionOp Function);

} // namespace gnnc::gnn

#endif
