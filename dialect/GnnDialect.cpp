// The dialect's registration and its generated definitions.

#include "dialect/GnnOps.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace gnnc::gnn;

namespace {

/// Prints each set and map once, at the top, under a name like `#link_src`.
struct GnnAsmInterface : OpAsmDialectInterface {
  using OpAsmDialectInterface::OpAsmDialectInterface;

  AliasResult getAlias(Attribute Attr, raw_ostream &OS) const override {
    std::string Text;
    if (auto Set = dyn_cast<SetAttr>(Attr))
      Text = Set.str();
    else if (auto Map = dyn_cast<MapAttr>(Attr))
      Text = Map.str();
    else
      return AliasResult::NoAlias;
    SmallVector<StringRef> Words;
    llvm::SplitString(Text, Words, "()., ");
    OS << llvm::join(Words, "_");
    return AliasResult::FinalAlias;
  }
};

} // namespace

// A set or a map. Unlike other attributes, it never takes a `: type` after it.
template <typename T>
static ParseResult parseNamed(AsmParser &Parser, T &Attr) {
  return Parser.parseAttribute(Attr, Parser.getBuilder().getNoneType());
}

static void printNamed(AsmPrinter &Printer, Operation *, Attribute Attr) {
  Printer << Attr;
}

void GnnDialect::initialize() {
  registerAttributesAndTypes();
  addOperations<
#define GET_OP_LIST
#include "dialect/GnnOps.cpp.inc"
      >();
  addInterfaces<GnnAsmInterface>();
}

#include "dialect/GnnDialect.cpp.inc"
#include "dialect/GnnEnums.cpp.inc"
#define GET_OP_CLASSES
#include "dialect/GnnOps.cpp.inc"
