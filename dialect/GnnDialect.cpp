// The dialect's registration and its generated definitions.

#include "dialect/Syntax.h"

#include "mlir/IR/DialectImplementation.h"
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

// An array's own syntax rounds to seven digits, and cannot read an infinity.
static ParseResult parseNumbers(AsmParser &Parser, DenseF64ArrayAttr &Attr) {
  SmallVector<double> Numbers;
  if (Parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, [&] {
        return Parser.parseFloat(Numbers.emplace_back());
      }))
    return failure();
  Attr = DenseF64ArrayAttr::get(Parser.getContext(), Numbers);
  return success();
}

static void printNumbers(AsmPrinter &Printer, Operation *,
                         DenseF64ArrayAttr Attr) {
  Printer << '[';
  llvm::interleaveComma(Attr.asArrayRef(), Printer, [&](double Number) {
    Printer.printFloat(APFloat(Number));
  });
  Printer << ']';
}

/// Reads `kind "name" : type`.
template <typename Enum>
static ParseResult parseDescription(OpAsmParser &Parser, Enum &Kind,
                                    std::string &Name, Type &Rows) {
  FailureOr<Enum> Found = FieldParser<Enum>::parse(Parser);
  if (failed(Found))
    return failure();
  Kind = *Found;
  return failure(Parser.parseString(&Name) || Parser.parseColonType(Rows));
}

static void printDescription(OpAsmPrinter &Printer, auto What, Type Rows) {
  Printer << stringifyEnum(What.getKind()) << ' ';
  Printer.printString(What.getName());
  Printer << " : " << Rows;
}

static ParseResult parseSignature(OpAsmParser &Parser, ArrayAttr &Inputs,
                                  ArrayAttr &Outputs, Region &Body) {
  SmallVector<OpAsmParser::Argument> Values;
  SmallVector<Attribute> Arguments, Results;
  std::string Name;
  auto ParseArgument = [&]() -> ParseResult {
    OpAsmParser::Argument &Next = Values.emplace_back();
    ArgumentKind Kind{};
    if (Parser.parseArgument(Next) || Parser.parseEqual() ||
        parseDescription(Parser, Kind, Name, Next.type))
      return failure();
    Arguments.push_back(ArgumentAttr::get(Parser.getContext(), Kind, Name));
    return success();
  };
  auto ParseOutput = [&]() -> ParseResult {
    Location Loc = Parser.getEncodedSourceLoc(Parser.getCurrentLocation());
    ResultKind Kind{};
    Type Rows;
    if (parseDescription(Parser, Kind, Name, Rows))
      return failure();
    Results.push_back(
        ResultAttr::get(Parser.getContext(), Kind, Name, Rows, Loc));
    return success();
  };
  constexpr auto Paren = OpAsmParser::Delimiter::Paren;
  if (Parser.parseCommaSeparatedList(Paren, ParseArgument) ||
      Parser.parseArrow() || Parser.parseCommaSeparatedList(Paren, ParseOutput))
    return failure();
  Inputs = ArrayAttr::get(Parser.getContext(), Arguments);
  Outputs = ArrayAttr::get(Parser.getContext(), Results);
  return Parser.parseRegion(Body, Values);
}

static void printSignature(OpAsmPrinter &Printer, FunctionOp Function,
                           ArrayAttr, ArrayAttr Outputs, Region &Body) {
  auto PrintList = [&](auto Items, auto PrintItem) {
    Printer << '(';
    llvm::interleave(
        Items,
        [&](auto Item) {
          Printer.printNewline();
          Printer << "    ";
          PrintItem(Item);
        },
        [&] { Printer << ','; });
    Printer << ") ";
  };
  PrintList(Body.getArguments(), [&](BlockArgument V) {
    Printer << V << " = ";
    printDescription(Printer, Function.describe(V), V.getType());
  });
  Printer << "-> ";
  PrintList(Outputs.getAsRange<ResultAttr>(), [&](ResultAttr Result) {
    printDescription(Printer, Result, Result.getRows());
  });
  Printer.printRegion(Body, /*printEntryBlockArgs=*/false);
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
#include "dialect/GnnInterfaces.cpp.inc"
#define GET_OP_CLASSES
#include "dialect/GnnOps.cpp.inc"
