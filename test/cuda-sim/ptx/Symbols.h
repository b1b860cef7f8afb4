// Gives the names in a kernel their places.

#ifndef GNNC_TEST_CUDA_SIM_PTX_SYMBOLS_H
#define GNNC_TEST_CUDA_SIM_PTX_SYMBOLS_H

#include "test/cuda-sim/ptx/Kernel.h"

#include <map>
#include <unordered_map>

namespace gnnc::sim {

/// The device addresses of a module's global and constant variables.
using GlobalAddresses = std::unordered_map<std::string_view, uint64_t>;

struct NamedRegister {
  Register Where = 0;
  int Width = 32;
};

/// Registers and the module's shared variables get room when first used.
class Symbols {
public:
  Symbols(Kernel &Built, const ModuleSyntax &Module, const EntrySyntax &Entry,
          const GlobalAddresses &Globals);

  void declare(const Statement &Declaration);
  std::optional<NamedRegister> findRegister(std::string_view Name);
  /// A variable's address in its own state space.
  std::optional<uint64_t> findVariable(std::string_view Name);

  Register literal(uint64_t Value, bool Wide);
  /// `Count` registers in a row.
  Register allocate(bool Wide, int Count = 1);

private:
  struct Family {
    uint64_t Count;
    int Width;
  };

  uint64_t place(const Variable &Declared);
  std::optional<NamedRegister> addSpecial(std::string_view Name);
  std::optional<NamedRegister> addMember(std::string_view Name);

  Kernel &Built;
  const ModuleSyntax &Module;
  GlobalAddresses Variables;
  std::unordered_map<std::string_view, Family> Families;
  std::unordered_map<std::string_view, NamedRegister> Registers;
  std::map<std::pair<uint64_t, bool>, Register> Literals;
};

} // namespace gnnc::sim

#endif
