#include "test/cuda-sim/ptx/Syntax.h"

#include "test/cuda-sim/core/Fault.h"
#include "test/cuda-sim/ptx/Lexer.h"

#include <algorithm>
#include <unordered_map>

namespace gnnc::sim {

std::optional<Type> Type::named(std::string_view Name) {
  static const std::unordered_map<std::string_view, Type> Types = {
      {"pred", Pred},
      {"b8", {Bits, 8}},
      {"b16", B16},
      {"b32", B32},
      {"b64", B64},
      {"u8", {Unsigned, 8}},
      {"u16", {Unsigned, 16}},
      {"u32", {Unsigned, 32}},
      {"u64", {Unsigned, 64}},
      {"s8", {Signed, 8}},
      {"s16", {Signed, 16}},
      {"s32", {Signed, 32}},
      {"s64", {Signed, 64}},
      {"f16", {Float, 16}},
      {"f32", F32},
      {"f64", F64},
      {"bf16", {BFloat, 16}},
      {"f16x2", {Float, 32, true}},
      {"bf16x2", {BFloat, 32, true}}};
  auto Found = Types.find(Name);
  return Found == Types.end() ? std::nullopt : std::optional(Found->second);
}

void rejectPtx(int Line, const std::string &Message) {
  throw Fault(CUDA_ERROR_INVALID_PTX,
              "PTX line " + std::to_string(Line) + ": " + Message);
}

namespace {

class Parser {
public:
  explicit Parser(std::string_view Text) : In(Text) {}

  ModuleSyntax module() {
    ModuleSyntax Module;
    In.expect(".version");
    Module.Version = digitsOfNext();
    In.expect(".target");
    Module.Target = digitsOfNext();
    In.expect(".address_size");
    In.expect("64");
    while (!In.peek().empty()) {
      if (In.accept(".visible") || In.accept(".weak") || skipHint())
        continue;
      if (In.accept(".entry"))
        Module.Entries.push_back(entry());
      else
        Module.Variables.push_back(terminated(variable()));
    }
    return Module;
  }

private:
  int digitsOfNext() {
    int Number = 0;
    for (char C : In.next().substr(0, 8))
      if (C >= '0' && C <= '9')
        Number = Number * 10 + C - '0';
    return Number;
  }

  template <typename T> T terminated(T Parsed) {
    In.expect(";");
    return Parsed;
  }

  /// Skips a directive that does not change what a kernel computes.
  bool skipHint() {
    if (In.peek() == ".loc" || In.peek() == ".file") {
      In.skipLine();
    } else if (In.accept(".pragma")) {
      terminated(In.next());
    } else if (In.accept(".minnctapersm") || In.accept(".maxnreg")) {
      In.number();
    } else {
      return false;
    }
    return true;
  }

  std::optional<Space> space() {
    constexpr std::array Names = {".global", ".shared", ".local", ".const",
                                  ".param"};
    for (size_t I = 0; I < Names.size(); ++I)
      if (In.accept(Names[I]))
        return static_cast<Space>(I);
    return std::nullopt;
  }

  Variable variable() {
    std::optional<Space> Where = space();
    if (!Where)
      In.unexpected();
    uint64_t Alignment = In.accept(".align") ? In.number() : 0;
    std::optional<Type> Element;
    if (In.peek().starts_with('.'))
      Element = Type::named(In.peek().substr(1));
    if (!Element)
      In.unexpected();
    In.next();
    if (In.accept(".ptr")) {
      space();
      if (In.accept(".align"))
        In.number();
    }
    uint64_t Bytes = (Element->Width + 7) / 8;
    Variable Declared{In.next(), *Where, Bytes, std::max(Alignment, Bytes)};
    if (In.accept("[")) {
      Declared.Size *= In.number();
      In.expect("]");
    }
    if (In.accept("="))
      Declared.Initial = initializer(Bytes);
    if (Declared.Initial.size() > Declared.Size)
      rejectPtx(In.line(), "too many initial values");
    return Declared;
  }

  std::vector<std::byte> initializer(uint64_t ElementBytes) {
    std::vector<std::byte> Bytes;
    bool Braced = In.accept("{");
    do {
      uint64_t Value = In.number();
      for (uint64_t I = 0; I < ElementBytes; ++I)
        Bytes.push_back(static_cast<std::byte>(Value >> (8 * I)));
    } while (Braced && In.accept(","));
    if (Braced)
      In.expect("}");
    return Bytes;
  }

  Dimensions dimensions() {
    Dimensions Sizes = {1, 1, 1};
    for (uint32_t &Size : Sizes) {
      Size = In.number();
      if (!In.accept(","))
        break;
    }
    return Sizes;
  }

  EntrySyntax entry() {
    EntrySyntax Entry{In.next()};
    In.expect("(");
    while (!In.accept(")")) {
      Entry.Variables.push_back(variable());
      In.accept(",");
    }
    while (!In.accept("{")) {
      if (In.accept(".maxntid"))
        Entry.MaxThreads = dimensions();
      else if (In.accept(".reqntid"))
        Entry.RequiredThreads = dimensions();
      else if (!skipHint())
        In.unexpected();
    }
    for (int Depth = 1; Depth > 0;) {
      if (In.accept("{"))
        ++Depth;
      else if (In.accept("}"))
        --Depth;
      else if (In.accept(".reg"))
        Entry.Body.push_back(terminated(registers()));
      else if (In.peek() == ".shared" || In.peek() == ".local")
        Entry.Variables.push_back(terminated(variable()));
      else if (!skipHint())
        Entry.Body.push_back(statement());
    }
    return Entry;
  }

  Statement registers() {
    Statement Declared{Statement::Registers, In.line(), In.next().substr(1)};
    do {
      Operand &Family = Declared.Operands.emplace_back();
      Family.Text = In.next();
      if (In.accept("<")) {
        Family.Value = In.number();
        In.expect(">");
      }
    } while (In.accept(","));
    return Declared;
  }

  Statement statement() {
    Statement S{Statement::Instruction, In.line()};
    if (In.accept("@"))
      S.Guard = operand();
    S.Text = In.next();
    if (In.accept(":")) {
      bool IsList = In.accept(".branchtargets");
      S.Kind = IsList ? Statement::Targets : Statement::Label;
      if (!IsList)
        return S;
    }
    S.Operands = operands(";");
    return S;
  }

  std::vector<Operand> operands(std::string_view End) {
    std::vector<Operand> List;
    while (!In.accept(End)) {
      if (!List.empty())
        In.expect(",");
      List.push_back(operand());
    }
    return List;
  }

  Operand operand() {
    if (In.accept("{"))
      return {.Kind = Operand::Vector, .Items = operands("}")};
    if (In.accept("[")) {
      Operand Address = scalar();
      if (Address.Kind != Operand::Name)
        Address.Text = {};
      Address.Kind = Operand::Address;
      In.expect("]");
      return Address;
    }
    Operand First = scalar();
    if (!In.accept("|"))
      return First;
    return {.Kind = Operand::Pair, .Items = {First, scalar()}};
  }

  Operand scalar() {
    Operand Parsed;
    Parsed.Negated = In.accept("!");
    Parsed.Text = In.peek();
    if (In.atNumber()) {
      bool IsReal =
          Parsed.Text.starts_with("0f") || Parsed.Text.starts_with("0d");
      Parsed.Kind = IsReal ? Operand::Real : Operand::Integer;
      Parsed.Value = In.number();
      return Parsed;
    }
    In.next();
    if (In.accept("+"))
      Parsed.Value = In.number();
    return Parsed;
  }

  Lexer In;
};

} // namespace

ModuleSyntax parseModule(std::string_view Text) {
  return Parser(Text).module();
}

} // namespace gnnc::sim
