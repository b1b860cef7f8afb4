// Reads the user's names and source lines from locations.

#ifndef GNNC_CODEGEN_PLACES_H
#define GNNC_CODEGEN_PLACES_H

#include "dialect/GnnOps.h"

#include <string>
#include <vector>

namespace gnnc::codegen {

/// The name that the user bound the value to, or nothing.
std::string nameOf(mlir::Location Loc);

/// The lines that a kernel computes, sorted.
std::vector<std::string> placesOf(gnn::KernelOp Kernel);

/// The `file:line` at which an op was written, and for one in a layer the line
/// of the model that led to it.
std::string placeWithCall(mlir::Location Loc);

/// Whether the op belongs to the backward pass.
bool isOfGradient(mlir::Location Loc);

} // namespace gnnc::codegen

#endif
