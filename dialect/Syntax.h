// The parts of the dialect's text that its ops and attributes share.

#ifndef GNNC_DIALECT_SYNTAX_H
#define GNNC_DIALECT_SYNTAX_H

#include "dialect/GnnOps.h"

namespace gnnc::gnn {

/// Reads the name of one of `Records`.
mlir::ParseResult parseNameAmong(mlir::AsmParser &Parser, const auto &Records,
                                 auto &Case) {
  llvm::StringRef Word;
  if (Parser.parseKeyword(&Word))
    return mlir::failure();
  for (const auto &Each : Records) {
    if (Word == llvm::StringRef(Each.Name)) {
      Case = Each.Case;
      return mlir::success();
    }
  }
  return Parser.emitError(Parser.getNameLoc(), "no record has the name '")
         << Word << "'";
}

inline mlir::ParseResult parseRecord(mlir::AsmParser &Parser, Fn &Case) {
  return parseNameAmong(Parser, plan::AllFunctions, Case);
}

inline mlir::ParseResult parseRecord(mlir::AsmParser &Parser, Reducer &Case) {
  return parseNameAmong(Parser, plan::AllReducers, Case);
}

template <std::derived_from<mlir::Attribute> Attr>
mlir::ParseResult parseRecord(mlir::AsmParser &Parser, Attr &Result) {
  decltype(Result.getValue()) Case{};
  if (parseRecord(Parser, Case))
    return mlir::failure();
  Result = Attr::get(Parser.getContext(), Case);
  return mlir::success();
}

void printRecord(mlir::AsmPrinter &Printer, auto Case) {
  Printer << llvm::StringRef(recordOf(Case).Name);
}

void printRecord(mlir::AsmPrinter &Printer, Operation *, auto Attr) {
  printRecord(Printer, Attr.getValue());
}

} // namespace gnnc::gnn

#endif
