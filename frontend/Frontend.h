// Translates a gnn program to the gnn dialect.

#ifndef GNNC_FRONTEND_FRONTEND_H
#define GNNC_FRONTEND_FRONTEND_H

#include "runtime/abi/Model.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace gnnc::frontend {

struct Options {
  /// The name and the text of each `-D name=value`.
  std::vector<std::pair<std::string, std::string>> Defines;
  bool Color = false;
};

struct Translation {
  /// Holds one `gnn.model`, with every layer inlined.
  mlir::OwningOpRef<mlir::ModuleOp> Module;
  plan::Model Declared;
  /// The text of every file read, for a compile cache.
  std::vector<std::string> Sources;
  /// The model's file and those that it imports.
  std::vector<std::string> Paths;
};

/// Prints errors and warnings to `Out`, and returns nothing after an
/// error. Loads the dialect into `Ir`.
std::optional<Translation> translateFile(mlir::MLIRContext &Ir,
                                         const std::string &Path,
                                         const Options &Settings,
                                         llvm::raw_ostream &Out);

} // namespace gnnc::frontend

#endif
