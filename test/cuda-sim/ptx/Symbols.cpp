#include "test/cuda-sim/ptx/Symbols.h"

#include <charconv>

namespace gnnc::sim {

Symbols::Symbols(Kernel &Built, const ModuleSyntax &Module,
                 const EntrySyntax &Entry, const GlobalAddresses &Globals)
    : Built(Built), Module(Module), Variables(Globals) {
  for (const Variable &Declared : Entry.Variables) {
    uint64_t Offset = place(Declared);
    if (Declared.Where == Space::Param)
      Built.Parameters.push_back({Offset, Declared.Size});
  }
}

uint64_t Symbols::place(const Variable &Declared) {
  uint64_t *End = &Built.SharedBytes;
  if (Declared.Where == Space::Param)
    End = &Built.ParameterBytes;
  else if (Declared.Where == Space::Local)
    End = &Built.LocalBytes;
  uint64_t Offset =
      (*End + Declared.Alignment - 1) / Declared.Alignment * Declared.Alignment;
  *End = Offset + Declared.Size;
  return Variables[Declared.Name] = Offset;
}

std::optional<uint64_t> Symbols::findVariable(std::string_view Name) {
  if (auto Found = Variables.find(Name); Found != Variables.end())
    return Found->second;
  for (const Variable &Declared : Module.Variables)
    if (Declared.Name == Name)
      return place(Declared);
  return std::nullopt;
}

void Symbols::declare(const Statement &Declaration) {
  std::optional<Type> Declared = Type::named(Declaration.Text);
  if (!Declared)
    rejectPtx(Declaration.Line, "unknown type of register");
  int Width = Declared->Width;
  for (const Operand &Name : Declaration.Operands) {
    if (Name.Value)
      Families[Name.Text] = {Name.Value, Width};
    else if (auto Old = Registers.find(Name.Text);
             Old == Registers.end() || Old->second.Width != Width)
      Registers[Name.Text] = {allocate(Width == 64), Width};
  }
}

std::optional<NamedRegister> Symbols::findRegister(std::string_view Name) {
  if (auto Found = Registers.find(Name); Found != Registers.end())
    return Found->second;
  std::optional<NamedRegister> Added = addMember(Name);
  if (!Added)
    Added = addSpecial(Name);
  if (Added)
    Registers[Name] = *Added;
  return Added;
}

std::optional<NamedRegister> Symbols::addMember(std::string_view Name) {
  size_t Digits = Name.find_last_not_of("0123456789") + 1;
  auto Found = Families.find(Name.substr(0, Digits));
  uint64_t Number = UINT64_MAX;
  std::from_chars(Name.begin() + Digits, Name.end(), Number);
  if (Found == Families.end() || Number >= Found->second.Count)
    return std::nullopt;
  int Width = Found->second.Width;
  return NamedRegister{allocate(Width == 64), Width};
}

std::optional<NamedRegister> Symbols::addSpecial(std::string_view Name) {
  if (Name == "WARP_SZ")
    return NamedRegister{literal(WarpSize, false)};
  auto Add = [&](Special Which, int Axis) {
    Built.Specials.push_back({allocate(false), Which, Axis});
    return NamedRegister{Built.Specials.back().Where};
  };
  if (Name == "%laneid")
    return Add(Special::Lane, 0);
  constexpr std::array Vectors = {"%tid.", "%ntid.", "%ctaid.", "%nctaid."};
  for (size_t I = 0; I < Vectors.size(); ++I)
    if (Name.substr(0, Name.size() - 1) == Vectors[I] && Name.back() >= 'x')
      return Add(static_cast<Special>(I), Name.back() - 'x');
  return std::nullopt;
}

Register Symbols::literal(uint64_t Value, bool Wide) {
  auto [Found, IsNew] = Literals.try_emplace({Value, Wide});
  if (IsNew) {
    Found->second = allocate(Wide);
    Built.Literals.push_back({Found->second, Value, Wide});
  }
  return Found->second;
}

Register Symbols::allocate(bool Wide, int Count) {
  Register Start = Built.RegisterBytes;
  Built.RegisterBytes += uint64_t{WarpSize} * (Wide ? 8 : 4) * Count;
  return Start;
}

} // namespace gnnc::sim
